"""Gives an adapter, and all its copies, one session in each process, and closes it when they are gone."""

from __future__ import annotations

import atexit
import os
import threading
import weakref
from collections import Counter
from collections.abc import Callable

from osmosis_kit.trainers.session import Session


class Lease:
    """Holds a session open. The session itself is also held by whatever is to close it."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.pid = os.getpid()
        weakref.finalize(self, _close_aside, session, self.pid).atexit = False


class _Process:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.leases: weakref.WeakValueDictionary[str, Lease] = weakref.WeakValueDictionary()
        self.kept: list[Lease] = []
        self.built: Counter[str] = Counter()


_process = _Process()
_inherited: list[object] = []  # a parent's pools and connections: never used, and never closed, in its child


def count_built(key: str) -> int:
    """How many adapters this process has built for the same reward before."""
    with _process.lock:
        _process.built[key] += 1
        return _process.built[key] - 1


def lease(adapter_id: str, start: Callable[[], Session], *, keep: bool) -> Lease:
    """`keep` is for copies: an executor unpickles one for each task, and workers must not restart each time."""
    with _process.lock:
        found = _process.leases.get(adapter_id)
        if found is None:
            found = _process.leases[adapter_id] = Lease(start())
            if keep:
                _process.kept.append(found)
        return found


def _close_aside(session: Session, pid: int) -> None:
    if pid != os.getpid():
        _inherited.append(session)
    elif session.scorer:
        # The collector may run on any thread, even on one that closing waits for.
        threading.Thread(target=session.close, name="osmosis-close").start()


def _close_all() -> None:
    for held in list(_process.leases.values()):
        held.session.close()


def _start_afresh() -> None:
    global _process
    _inherited.append(_process)
    _process = _Process()


atexit.register(_close_all)
os.register_at_fork(after_in_child=_start_afresh)
