"""reward-kit's reader of JSON Lines."""

from __future__ import annotations

from typing import Any

from osmosis_kit.errors import DataError
from osmosis_kit.results import InvalidRow


def load_jsonl(file_path: str) -> list[dict[str, Any]]:
    """Every record. A missing file or a broken line is an error, where reward-kit logs it and goes on."""
    from osmosis_kit.datasets import read_records

    records = []
    for _, record in read_records(file_path):
        if isinstance(record, InvalidRow):
            raise DataError(record.message, hint="Correct the line, or remove it.")
        records.append(record)
    return records
