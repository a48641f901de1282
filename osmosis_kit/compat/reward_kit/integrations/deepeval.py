"""A DeepEval metric as a reward-kit function."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from osmosis_kit.compat.reward_kit.wrapping import from_contract
from osmosis_kit.rewards.evaluators import measuring

__all__ = ["adapt_metric"]


def adapt_metric(metric: Any) -> Callable[..., Any]:
    """The result's one metric has the name that DeepEval shows, unless that is a base class's placeholder."""
    shown = str(getattr(metric, "__name__", ""))
    return from_contract(measuring(metric, _itself), None if shown.startswith("Base ") else shown)


def _itself(metric: Any) -> Any:
    """Not a copy: reward-kit's users read the last result off the metric."""
    metric.error = None
    return metric
