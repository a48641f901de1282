import json

import pytest

from osmosis_kit.datasets import read_rows, rows_from_records


@pytest.fixture
def read(tmp_path):
    """Saves text or bytes under a name, and reads its rows."""

    def saved_and_read(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_rows(path, **options))

    return saved_and_read


@pytest.fixture
def convert():
    """Gives the rows of some records, and what was said about them."""

    def converted(*records, **options):
        notes, before = [], json.dumps(records)
        rows = list(rows_from_records(records, notify=notes.append, **options))
        assert json.dumps(records) == before
        return rows, " ".join(notes)

    return converted
