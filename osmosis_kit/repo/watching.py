"""Notices edits to a repository."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path

from osmosis_kit.repo.layout import walk

Stamps = dict[Path, tuple[int, int]]
_PAUSE = 0.3


def stamps(root: Path) -> Stamps:
    found = {}
    for path in walk(root):
        with contextlib.suppress(OSError):  # an editor's temporary file comes and goes
            status = path.stat()
            found[path] = status.st_mtime_ns, status.st_size
    return found


def wait_for_change(root: Path, since: Stamps, ignored: set[Path]) -> list[Path]:
    """The files that differ from `since`, once they have stopped changing."""
    previous = since
    while True:
        time.sleep(_PAUSE)
        now = stamps(root)
        changed = sorted(path for path in (now.keys() | since.keys()) - ignored if now.get(path) != since.get(path))
        if changed and all(now.get(path) == previous.get(path) for path in changed):
            return changed
        previous = now
