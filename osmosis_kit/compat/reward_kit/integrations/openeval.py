"""An openevals evaluator as a reward-kit function."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from osmosis_kit.compat.reward_kit.wrapping import from_contract
from osmosis_kit.rewards.evaluators import from_openevals

__all__ = ["adapt"]


def adapt(openeval_fn: Callable[..., Any]) -> Callable[..., Any]:
    """Where the evaluator gives several results, the first is the score, as in reward-kit."""
    return from_contract(from_openevals(openeval_fn))
