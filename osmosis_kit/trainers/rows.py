"""Turns a trainer's values into the contract's rows."""

from __future__ import annotations

import datetime
import hashlib
import json
import os
import uuid
from array import array
from collections.abc import Mapping, Sequence, Set
from decimal import Decimal
from fractions import Fraction
from typing import Any

from osmosis_kit.errors import ConfigError, did_you_mean

TRUTH_COLUMNS = ("ground_truth", "ground_truth_for_eval", "answer", "solution", "reference", "target")
_NOT_FOR_REWARDS = ("label", "expected")
_AS_TEXT = (Decimal, Fraction, datetime.date, datetime.time, uuid.UUID, os.PathLike)
_DEEPEST = 64


def plain(value: Any, depth: int = 0) -> Any:
    """`value` as JSON holds it, so that a reward sees the same here and on a platform.

    Arrays, tensors and models become lists and dicts. NaN, which is how pandas writes a gap, and
    live objects (a tokenizer, an image, an environment) become None.
    """
    kind = type(value)
    if kind is str or kind is int or kind is bool or value is None:
        return value
    if kind is float:
        return value if value == value else None
    if depth > _DEEPEST:
        return None
    if isinstance(value, Mapping):
        return {str(key): plain(item, depth + 1) for key, item in value.items()}
    if hasattr(kind, "tolist"):
        narrow = str(getattr(value, "dtype", "")).endswith("float32")
        return plain(_as_written(value.tolist()) if narrow else value.tolist(), depth + 1)
    if hasattr(kind, "model_dump"):
        return plain(value.model_dump(exclude_none=True), depth + 1)
    for scalar in (str, int, float):  # subclasses, such as an enum's members
        if isinstance(value, scalar):
            return plain(json.loads(json.dumps(value)))
    if isinstance(value, (Sequence, Set)) and not isinstance(value, (bytes, bytearray)):
        return [plain(item, depth + 1) for item in value]
    return str(value) if isinstance(value, _AS_TEXT) else None


def _as_written(value: Any) -> Any:
    """The shortest decimal that gives this float32. Widened as it is, a truth of 0.1 would be 0.10000000149."""
    if isinstance(value, list):
        return [_as_written(item) for item in value]
    decimals = (float(f"{value:.{digits}g}") for digits in range(6, 10))
    return next((decimal for decimal in decimals if array("f", [decimal])[0] == value), value)


def truth_column(columns: Mapping[str, Any], chosen: str | None) -> str | None:
    """Which of a dataset's columns holds the ground truth, if any does."""
    if chosen is None:
        return next((name for name in (*TRUTH_COLUMNS, "reward_model", "label") if name in columns), None)
    if chosen not in columns:
        raise ConfigError(f"the dataset has no column {chosen!r}", hint=did_you_mean(chosen, columns))
    return chosen


def dataset_row(columns: Mapping[str, Any], truth: str | None) -> dict[str, Any]:
    """One example's columns as a row that still lacks its answer."""
    row = {name: plain(value) for name, value in columns.items()}
    value = row[truth] if truth else None
    if truth == "reward_model" and isinstance(value, dict):  # a dataset made for verl
        value = value.get("ground_truth")
    for name in ("ground_truth", *_NOT_FOR_REWARDS):
        row.pop(name, None)
    return row | with_truth(value)


def with_truth(truth: Any) -> dict[str, Any]:
    """A gap stays a gap, so that a reward that needs a ground truth fails rather than compares with "null"."""
    return {} if truth is None else {"ground_truth": truth}


def group_of(*question: Any) -> str:
    """A name for the answers to one question, the same in every process."""
    return hashlib.blake2b(ascii(question).encode(), digest_size=6).hexdigest()
