"""Reads a reward's examples, and says which of them hold."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from osmosis_kit.datasets import Example, read_examples
from osmosis_kit.engine import Target
from osmosis_kit.errors import DataError, did_you_mean
from osmosis_kit.repo.layout import examples_file
from osmosis_kit.results import RowError
from osmosis_kit.validate.findings import ExampleOutcome, Finding, Report


class Examples(NamedTuple):
    path: str
    cases: list[Example]


def examples_of(target: Target, neighbours: Sequence[str] | None) -> tuple[Examples, Report]:
    """The reward's examples, and the lines that cannot be used. `neighbours` are its module's rewards, if known."""
    if target.root is None or target.path is None:
        return Examples(f"builtin:{target.name}", _built_in(target.name)), Report()
    file = examples_file(target.root, target.path)
    path = file.relative_to(target.root).as_posix()
    try:
        lines = read_examples(file) if file.is_file() else []
    except DataError as error:
        lines = [Example(error.line or 1, {}, problem=f"{error.message}. {error.hint}")]
    cases, faults = [], Report()
    for example in lines:
        if problem := _problem(example, neighbours):
            faults.findings.append(
                Finding.of("example", problem, hint="Correct the line.", path=path, line=example.line)
            )
            faults.examples.append(ExampleOutcome(path, example.line, example.reward, "failed", problem))
        elif example.reward in (None, target.name):
            cases.append(example)
    return Examples(path, cases), faults


def _built_in(name: str) -> list[Example]:
    from osmosis_kit.rewards import catalog

    try:
        rows = catalog.examples(name)
    except FileNotFoundError:
        return []
    bounds = [row.pop("expected", None) for row in rows]
    pairs = [(each, each) if isinstance(each, (int, float)) else each and tuple(each) for each in bounds]
    return [Example(line, row, None, pair) for line, (row, pair) in enumerate(zip(rows, pairs, strict=True), 1)]


def _problem(example: Example, neighbours: Sequence[str] | None) -> str | None:
    if example.problem or neighbours is None:
        return example.problem
    if example.reward is None and len(neighbours) > 1:
        return f'the module has several rewards, so the line needs "reward": one of {", ".join(neighbours)}'
    if example.reward is not None and example.reward not in neighbours:
        return f"the module has no reward called {example.reward}. {did_you_mean(example.reward, neighbours)}"
    return None


def verdict(example: Example, score: float | None, error: RowError | None, skipped: str | None) -> str | None:
    """Why the example fails, or None. One without `expected` only has to be scored or skipped."""
    if error:
        return f"it failed: {error.message}"
    if example.expected is None:
        return None
    low, high = example.expected
    wanted = f"{low:g}" if low == high else f"{low:g} to {high:g}"
    if score is None:
        return f"expected {wanted}, but the reward skipped it: {skipped}"
    inside = low <= score <= high or any(math.isclose(score, bound, abs_tol=1e-6) for bound in (low, high))
    return None if inside else f"expected {wanted}, got {score:.6g}"
