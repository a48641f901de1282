"""Watches running children for the limits that the kernel does not keep: time, threads and files."""

from __future__ import annotations

import os
import select
import socket
import time
from collections.abc import Sequence
from contextlib import suppress

from osmosis_kit.rewards.code.launcher import MAX_OUTPUT, Child
from osmosis_kit.sandbox.confinement import thread_count

MAX_THREADS = 64
MAX_FILES = 1000
MAX_STORED = 64 << 20

_INTERVAL = 0.01


class Watchdog:
    """Holds the time that one row has left, over all its cases."""

    def __init__(self, seconds: float) -> None:
        self._seconds = self._left = seconds

    def collect(self, channel: socket.socket, children: Sequence[Child]) -> tuple[bytes, str | None]:
        """All that arrives until the channel closes, and the limit that was passed, if that came first."""
        received, breach = bytearray(), None
        poller = select.poll()
        poller.register(channel, select.POLLIN)
        clock = _Clock(children)
        while not breach:
            if poller.poll(_INTERVAL * 1000):
                if not (data := _receive(channel)):
                    break
                received += data
            if len(received) > MAX_OUTPUT:
                breach = f"the program wrote more than {MAX_OUTPUT >> 20} MB"
            elif clock.due():
                breach = self._breach(clock, children)
        self._left -= clock.charged()
        return bytes(received), breach

    def out_of_time(self) -> str | None:
        return f"the program ran past the limit of {self._seconds:g} s" if self._left < 0 else None

    def _breach(self, clock: _Clock, children: Sequence[Child]) -> str | None:
        if clock.charged() > self._left:
            return f"the program ran past the limit of {self._seconds:g} s"
        for child in children:
            with suppress(OSError):
                if thread_count(child.pid) > MAX_THREADS:
                    return f"the program started more than {MAX_THREADS} threads"
            if _overfull(child.scratch):
                return f"the program stored more than {MAX_FILES} files or {MAX_STORED >> 20} MB"
        return None


class _Clock:
    """Counts running and sleeping, but not waiting for a processor, so that a loaded machine fails no program."""

    def __init__(self, children: Sequence[Child]) -> None:
        self._pids = [child.pid for child in children]
        self._start = self._usage()
        self._last, self._elapsed = time.monotonic(), 0.0

    def due(self) -> bool:
        return time.monotonic() - self._last >= _INTERVAL

    def charged(self) -> float:
        now = time.monotonic()
        # A long gap means that the whole job was suspended, or that we were starved ourselves.
        self._last, self._elapsed = now, self._elapsed + min(now - self._last, 25 * _INTERVAL)
        running, waiting = (after - before for after, before in zip(self._usage(), self._start, strict=True))
        return max(running, self._elapsed - waiting)

    def _usage(self) -> tuple[float, float]:
        running = waiting = 0.0
        for pid in self._pids:
            with suppress(OSError):
                running += time.clock_gettime(~pid << 3 | 2)  # Linux's clock for that process, all threads together
                with open(f"/proc/{pid}/schedstat", "rb") as file:
                    waiting += int(file.read().split()[1]) / 1e9
        return running, waiting


def _receive(channel: socket.socket) -> bytes:
    try:
        return channel.recv(1 << 16)
    except ConnectionError:
        return b""


def _overfull(scratch: str) -> bool:
    folders, count, size = [scratch], 0, 0
    for folder in folders:
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    count, size = count + 1, size + entry.stat(follow_symlinks=False).st_size
                    if count > MAX_FILES or size > MAX_STORED:
                        return True
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue  # the program has just removed it
        except OSError:
            return True  # nested too deep to be counted
    return False
