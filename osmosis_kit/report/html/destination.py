"""Where a report may be written."""

from __future__ import annotations

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from osmosis_kit.errors import ConfigError

_OF_OTHER_FILES = (".jsonl", ".json", ".csv", ".tsv", ".parquet", ".gz", ".py", ".toml", ".yaml", ".yml")


def check_destination(path: Path, *others: str | Path | None) -> None:
    """Call it before the work, so that a bad path costs nothing. `others` are the command's other files."""
    hint = "Name a file of its own, as in --html report.html."
    if any(_same(path, other) for other in others if other):
        raise ConfigError("the report would replace a file that this command uses", path=path, hint=hint)
    if path.suffix.lower() in _OF_OTHER_FILES:  # as in `--html rows.jsonl`, with the report's name left out
        raise ConfigError(f"a report is HTML, not {path.suffix}", path=path, hint=hint)
    if str(path) == "-" or str(path).startswith(("/dev/std", "/dev/fd/")) or (path.exists() and not path.is_file()):
        raise ConfigError("a report can be written only to a plain file", path=path, hint=hint)
    try:
        tempfile.TemporaryFile(dir=nearest_folder(path)).close()
    except OSError as error:
        hint = "Check the folder and its permissions."
        raise ConfigError(f"cannot write the report: {error.strerror}", path=path, hint=hint) from None


def nearest_folder(path: Path) -> Path:
    """Its own folder may not have been made yet."""
    return next(folder for folder in Path(os.path.realpath(path)).parents if folder.exists())


def _same(path: Path, other: str | Path) -> bool:
    with suppress(OSError):
        return path.samefile(other)
    return os.path.realpath(path) == os.path.realpath(other)
