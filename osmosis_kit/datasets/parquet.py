"""Reads Parquet a batch at a time, into the values that JSON has."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from osmosis_kit.datasets import faults
from osmosis_kit.datasets.faults import BadRecord, Numbered, Record
from osmosis_kit.datasets.source import Opened, Source
from osmosis_kit.errors import DataError


def read_parquet(source: Source, data: Opened) -> Iterator[Numbered]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise DataError("reading Parquet needs pyarrow", hint="Install the kit's `parquet` extra.") from None
    with ExitStack() as stack:
        try:
            file = pyarrow.parquet.ParquetFile(_seekable(source, data, stack), buffer_size=1 << 20, pre_buffer=False)
            batches = file.iter_batches(batch_size=256, use_threads=False)
            yield from enumerate((record for batch in batches for record in _records(batch)), 1)
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise DataError(f"not a readable Parquet file: {error}", hint="Copy or export it again.") from None


def _seekable(source: Source, data: Opened, stack: ExitStack) -> Any:
    """Parquet's index is at its end, so what comes from a pipe or from gzip goes to disk first."""
    if source != "-" and Path(source).is_file():
        file = stack.enter_context(open(source, "rb"))  # noqa: SIM115
        if file.read(4) == data.head:
            return file
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(data.stream, copy)
    return copy


def _records(batch: Any) -> Iterator[Record | BadRecord]:
    large = batch.nbytes > faults.MOST_CHARACTERS
    for record in batch.to_pylist():
        if large and len(str(record)) > faults.MOST_CHARACTERS:
            yield BadRecord(faults.TOO_LONG)
        else:
            yield BadRecord(faults.TOO_DEEP) if faults.too_deep(record) else _plain(record)


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        return value if value == value else None
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        if value and isinstance(value[0], tuple):  # Arrow's map type
            return {str(key): _plain(item) for key, item in value}
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
