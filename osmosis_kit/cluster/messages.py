"""Rows on their way to a node and back. A unit is what cannot be split: a row, or a group reward's group."""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from typing import Any, NoReturn

from osmosis_kit.engine.batches import Job, Span, plain_pickle, row_id
from osmosis_kit.results import InvalidRow, Result, RowError
from osmosis_kit.scorer import Rows, group_key


class GroupJob(Job):
    """A job whose `rows` are groups, each a list of rows, and whose results are lists to match."""

    def __init__(self, rows: Rows) -> None:
        places: dict[str | int, list[int]] = {}
        for index, row in enumerate(rows):
            places.setdefault(group_key(row) or index, []).append(index)

        def spread(groups: list[Any]) -> list[Result]:
            results: list[Any] = [None] * len(rows)
            for indexes, members in zip(places.values(), groups, strict=True):
                for index, member in zip(indexes, members, strict=True):
                    results[index] = member
            return results

        groups: list[Any] = [[rows[index] for index in indexes] for indexes in places.values()]
        super().__init__(groups, spread)


def rows_of(span: Span) -> list[Any]:
    units = span.job.rows[span.start : span.stop]
    return [row for group in units for row in group] if isinstance(span.job, GroupJob) else list(units)


def deliver(span: Span, results: list[Result]) -> None:
    for row, result in zip(rows_of(span), results, strict=True):
        result.id = row_id(row)  # the caller's own object, not its copy
    units: list[Any] = results
    if isinstance(span.job, GroupJob):
        rest = iter(results)
        units = [[next(rest) for _ in group] for group in span.job.rows[span.start : span.stop]]
    span.job.deliver(span.start, units)


def fail(span: Span, error: RowError) -> None:
    deliver(span, [Result.failed(error.kind, error.message) for _ in rows_of(span)])


def pack_rows(spans: list[Span]) -> bytes:
    parts = [rows_of(span) for span in spans]
    try:
        return plain_pickle((False, parts))
    except Exception:
        return pickle.dumps((True, [[_pack_cells(row) for row in rows] for rows in parts]))


def unpack_rows(message: bytes) -> list[list[Any]]:
    by_cell, parts = pickle.loads(message)
    return [[_unpack_cells(row) for row in rows] for rows in parts] if by_cell else parts


class _Unsendable:
    """Stands for a value that is not data. Like that value, it fails its row only if the reward reads its column."""

    def __init__(self, error: Exception) -> None:
        self._too_deep, self._why = isinstance(error, (RecursionError, ValueError)), str(error)

    def __eq__(self, other: object) -> bool:  # a column that a group's rows share stays shared
        return isinstance(other, _Unsendable)

    def tolist(self) -> NoReturn:
        raise (ValueError if self._too_deep else TypeError)(self._why)


def _pack_cells(row: Any) -> Any:
    if isinstance(row, InvalidRow):
        return InvalidRow(row.message)
    if not isinstance(row, Mapping):
        return InvalidRow(f"a row must be an object, not {type(row).__name__}")
    return {str(name): _pack_cell(value) for name, value in row.items()}


def _pack_cell(value: Any) -> bytes:
    try:
        return plain_pickle(value)
    except Exception as error:
        return pickle.dumps(_Unsendable(error))


def _unpack_cells(row: Any) -> Any:
    return row if isinstance(row, InvalidRow) else {name: pickle.loads(cell) for name, cell in row.items()}
