"""One set of metric names for every row, for trainers that read the names off the first row.

A reward may report a metric on some rows only, and its rows are spread over processes. So the
names are settled once for the whole run, before any row is returned.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from osmosis_kit.results import Result
from osmosis_kit.trainers.adapter import Adapter

if TYPE_CHECKING:
    from osmosis_kit.scorer import Rows

_ANSWER_FORMS = ("", "{}", "<think>So.</think>\n<answer>{}</answer>", "The answer is \\boxed{{{0}}}.\n#### {0}")


def column_name(metric: str, taken: Collection[str]) -> str:
    return f"metric_{metric}" if metric in taken else metric


def metric_names(adapter: Adapter, rows: Rows, results: Sequence[Result]) -> list[str]:
    session = adapter.session
    if session.columns is None:
        with session.setup_lock:
            if session.columns is None:
                session.columns = _settle(adapter, rows, results)
    return session.columns


def _settle(adapter: Adapter, rows: Rows, results: Sequence[Result]) -> list[str]:
    if adapter.options.metrics is not None:
        return list(adapter.options.metrics)
    topic = f"metrics {adapter.version} {adapter.options.engine.get('params')!a}"
    return list(adapter.agree(topic, lambda: _discover(adapter, rows, results)))


def _discover(adapter: Adapter, rows: Rows, results: Sequence[Result]) -> list[str]:
    """An untrained model's first answer rarely reaches every branch, so a few better ones are tried too."""
    scorer = adapter.open()
    row = next((row for row in rows if isinstance(row, Mapping)), None)
    if row is not None and not scorer.info.judged:  # a judge's calls cost money
        truth = row.get("ground_truth")
        text = truth if isinstance(truth, str) else json.dumps(truth)
        results = [*results, *scorer.score([{**row, "solution_str": form.format(text)} for form in _ANSWER_FORMS])]
    return sorted({name for result in results for name in result.metrics})


def columns_of(adapter: Adapter, result: Result, names: Sequence[str], taken: Collection[str]) -> dict[str, float]:
    """The row's numbers for the trainer's log. A metric that the row lacks is 0."""
    columns = {"failed": float(result.error is not None), "skipped": float(result.skipped is not None)}
    for name in names:
        columns[column_name(name, taken)] = result.metrics.get(name, 0.0)
    if adapter.options.metrics is None:
        for name in result.metrics:
            if name not in names:
                adapter.session.say_once(
                    f"{adapter.__name__}: the metric {name!r} came too late for a column of its own; "
                    "list every metric in the option metrics=[...]"
                )
    return columns
