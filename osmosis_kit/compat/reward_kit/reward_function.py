"""reward-kit's older way to hold a function together with its settings."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from typing import Any

from osmosis_kit.compat.reward_kit.models import EvaluateResult
from osmosis_kit.compat.reward_kit.typed_interface import reward_function
from osmosis_kit.compat.reward_kit.unsupported import TRAINERS, refusal, stand_in

__all__ = ["RewardFunction", "reward_function"]


class RewardFunction:
    """Only its local mode."""

    get_trl_adapter = stand_in("RewardFunction.get_trl_adapter", TRAINERS)

    def __init__(
        self, func: Callable[..., Any] | None = None, func_path: str | None = None, mode: str = "local", **kwargs: Any
    ) -> None:
        if mode != "local":
            hint = 'Publish the reward with `osmosis sync`, and call it with open_reward("project/name").'
            raise refusal(f"RewardFunction(mode={mode!r})", hint)
        if func is None and func_path is None:
            raise ValueError("RewardFunction needs func or func_path")
        self.func = func or pkgutil.resolve_name(str(func_path))
        self.func_path, self.mode, self.name, self.kwargs = func_path, mode, kwargs.pop("name", None), kwargs

    def __call__(self, messages: list[Any], ground_truth: Any = None, **kwargs: Any) -> EvaluateResult:
        truth = messages[:-1] if ground_truth is None else ground_truth
        return EvaluateResult.model_validate(self.func(messages=messages, ground_truth=truth, **self.kwargs | kwargs))
