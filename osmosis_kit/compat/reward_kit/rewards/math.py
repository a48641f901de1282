"""The built-in `math` under reward-kit's name. The verdicts are the built-in's: 1 or 0, with no partial credit."""

from __future__ import annotations

from typing import Any

from osmosis_kit.compat.reward_kit.models import EvaluateResult, Message, MetricResult
from osmosis_kit.compat.reward_kit.typed_interface import reward_function
from osmosis_kit.compat.reward_kit.unsupported import BUILT_INS, refusal, stand_in
from osmosis_kit.results import Skip
from osmosis_kit.rewards.maths.reward import math


@reward_function
def math_reward(
    messages: list[Message], *, ground_truth: str, tolerance: float = 0.001, require_units: bool = False, **kwargs: Any
) -> EvaluateResult:
    """1 if the last message's final answer equals the ground truth."""
    if require_units:
        raise refusal("math_reward(require_units=True)", "Check the unit in your own function.")
    reply = messages[-1].content if messages and messages[-1].role == "assistant" else None
    try:
        score = math(reply or "", ground_truth, {}, tolerance=tolerance)
    except Skip as why:
        return EvaluateResult(score=0.0, is_score_valid=False, reason=str(why))
    reason = getattr(score, "reason", None) or ""
    metrics = {"answer_comparison": MetricResult(score=score, reason=reason)}
    return EvaluateResult(score=score, reason=reason, metrics=metrics)


compare_numbers = stand_in("compare_numbers", BUILT_INS)
extract_numbers = stand_in("extract_numbers", BUILT_INS)
