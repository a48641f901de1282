"""Chooses a file's reader, and yields its records as they lie."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import TextIO

from osmosis_kit.datasets.columns import KNOWN
from osmosis_kit.datasets.faults import MOST_CHARACTERS, BadRecord, Numbered, Record
from osmosis_kit.datasets.json_document import read_json_document, wrapper_end
from osmosis_kit.datasets.json_lines import parse_json, parse_record, read_json_lines
from osmosis_kit.datasets.parquet import read_parquet
from osmosis_kit.datasets.source import Source, lines, name_of, opened
from osmosis_kit.datasets.tables import read_table
from osmosis_kit.errors import DataError
from osmosis_kit.results import InvalidRow

_LINE_SUFFIXES = (".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv")
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or a spreadsheet",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zX": "compressed with xz",
    b"BZh9": "compressed with bzip2",
    b"\xff\xff\xff\xff": "an Arrow stream",
}
_FORMATS = "Save it as JSON Lines, JSON, CSV, TSV or Parquet; text must be UTF-8, or UTF-16 with a byte-order mark."


def read_records(source: Source) -> Iterator[tuple[int, Record | InvalidRow]]:
    """Each record with its line (in Parquet, its row number), with no layout applied."""
    for line, record in numbered_records(source):
        yield line, invalid(source, line, record) if isinstance(record, BadRecord) else record


def invalid(source: Source | None, line: int, fault: BadRecord, id: object = None) -> InvalidRow:
    if source is None:
        return InvalidRow(f"record {line}: {fault}", id)
    name = Path(name_of(source)).name
    return InvalidRow(f"{name}, {'row' if name.lower().endswith('.parquet') else 'line'} {line}: {fault}", id)


def numbered_records(
    source: Source, columns: Collection[str] = (), notify: Callable[[str], None] = lambda text: None
) -> Iterator[Numbered]:
    with opened(source) as data:
        if data.head == b"PAR1":
            yield from read_parquet(source, data)
            return
        if data.head in _OTHER_FORMATS:
            raise DataError(f"the file is {_OTHER_FORMATS[data.head]}", hint=_FORMATS)
        text = data.text()
        line, first = _first_line(text)
        _refuse_non_text(first, data.suffix)
        if not first:
            return
        looks_like_json = first.lstrip().startswith(("{", "[")) and data.suffix not in _TABLE_SUFFIXES
        if looks_like_json or data.suffix in (*_LINE_SUFFIXES, ".json"):
            yield from _read_json(text, first, line, data.suffix)
        else:
            yield from read_table(lines(text, first), line, [*KNOWN, *columns], notify)


def _first_line(text: TextIO) -> tuple[int, str]:
    number = 1
    while (line := text.readline(MOST_CHARACTERS + 2)).isspace():
        number += 1
    return number, line


def _refuse_non_text(first: str, suffix: str) -> None:
    if first.startswith("version https://git-lfs"):
        raise DataError("the file is a Git LFS pointer, not the data", hint="Run `git lfs pull`.")
    if "\0" in first[:8] or suffix == ".parquet":
        raise DataError(f"the file is not {'Parquet' if suffix == '.parquet' else 'UTF-8 text'}", hint=_FORMATS)


def _read_json(text: TextIO, first: str, line: int, suffix: str) -> Iterator[Numbered]:
    """Go by the content, since arrays are saved as .jsonl and lines as .json."""
    start = first.strip()
    if start.startswith("[") and _is_whole(start) and len(first) <= MOST_CHARACTERS:
        gap, second = _first_line(text)
        if second:  # not a document after all: a first line that is not a row
            return chain([(line, parse_record(start))], read_json_lines(lines(text, second), line + gap))
    if _opens_document(start, suffix):
        return read_json_document(text, first, line)
    return read_json_lines(lines(text, first), line)


def _opens_document(start: str, suffix: str) -> bool:
    if start == "{" or (start.startswith("[") and start[1:].lstrip()[:1] in "{]"):
        return True
    if suffix in _LINE_SUFFIXES:
        return False
    return start.startswith("[") or wrapper_end(start) is not None or (suffix == ".json" and start[-1] in ",[{")


def _is_whole(text: str) -> bool:
    try:
        return text.endswith("]") and (len(text) > 1 << 20 or parse_json(text) is not None)
    except BadRecord:
        return False
