"""The caller's side of the fork server: starts confined processes, and ends them."""

from __future__ import annotations

import atexit
import json
import marshal
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import osmosis_kit
from osmosis_kit.errors import SandboxUnavailable

MAX_OUTPUT = 16 << 20
READY = b"\0"

# The kit is loaded by its path, since the folder above it may be closed to a confined caller.
_START = """
import sys
del sys.path[0]
from importlib.util import module_from_spec, spec_from_file_location
control, kit, *packages = sys.argv[1:]
sys.path += packages
spec = spec_from_file_location("osmosis_kit", kit)
sys.modules["osmosis_kit"] = module_from_spec(spec)
spec.loader.exec_module(sys.modules["osmosis_kit"])
from osmosis_kit.rewards.code.forkserver import main
main(int(control))
"""
_ENVIRONMENT = {
    "PATH": os.defpath,
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",  # each arena would take 64 MB of the memory limit
}


class Caps(NamedTuple):
    seconds: float
    memory_mb: int
    confined: bool


class Child(NamedTuple):
    pid: int
    scratch: str
    channel: socket.socket

    def begin(self, job: Any) -> None:
        """Hand over the job. Until then only our own code has run there, so a failure is never the program's."""
        if (answer := self.channel.recv(1000)) != READY:
            cause = answer.decode(errors="replace") or "its process ended at once"
            raise SandboxUnavailable(f"the program's sandbox could not be set up: {cause}")
        try:
            self.channel.sendall(marshal.dumps(job))
            self.channel.shutdown(socket.SHUT_WR)
        except OSError as error:
            raise SandboxUnavailable("the program's sandbox ended early", hint="Raise max_memory_mb.") from error


class Launcher:
    def __init__(self) -> None:
        self.children: list[Child] = []
        self._control, theirs = socket_pair()
        packages = [path for path in sys.path if os.path.basename(path) in ("site-packages", "dist-packages")]
        # Some builds of Python cannot start without their library path.
        libraries = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
        with theirs:
            self._server = subprocess.Popen(
                [sys.executable, "-S", "-B", "-c", _START, str(theirs.fileno()), osmosis_kit.__file__, *packages],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd="/",
                env=_ENVIRONMENT | libraries,
                pass_fds=[theirs.fileno()],
            )

    def start(self, role: str, caps: Caps, descriptors: Sequence[int], scratch: str | None = None) -> Child:
        """The server removes `scratch` when the child ends."""
        scratch = scratch or new_scratch()
        ours, theirs = socket_pair()
        with theirs:
            pid = self._request({"role": role, "scratch": scratch, **caps._asdict()}, [theirs.fileno(), *descriptors])
        self.children.append(Child(pid, scratch, ours))
        return self.children[-1]

    def end(self) -> list[int]:
        """Kill the children that are still running, and return every child's exit status."""
        statuses = self._request(None, [])
        self._close_channels()
        return statuses

    def alive(self) -> bool:
        return self._server.poll() is None

    def close(self) -> None:
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        self._server.wait()
        self.forget()

    def forget(self) -> None:
        """Let go of the server without ending it, as a forked copy of the caller must."""
        self._close_channels()
        self._control.close()
        self._server.poll()
        if self._server.stderr:
            self._server.stderr.close()

    def _close_channels(self) -> None:
        while self.children:
            self.children.pop().channel.close()

    def _request(self, request: Any, descriptors: list[int]) -> Any:
        with suppress(ConnectionError):
            socket.send_fds(self._control, [json.dumps(request).encode()], descriptors)
            if reply := self._control.recv(1000):
                return json.loads(reply)
        lines = self._server.communicate()[1].decode(errors="replace").splitlines()
        cause = lines[-1] if lines else f"status {self._server.returncode}"
        raise SandboxUnavailable(f"the process that starts sandboxes has ended: {cause}")


def socket_pair() -> tuple[socket.socket, socket.socket]:
    pair = socket.socketpair()
    for end in pair:
        end.setblocking(True)  # whatever socket.setdefaulttimeout says
    return pair


def new_scratch() -> str:
    return tempfile.mkdtemp(prefix="osmosis-code-")


_idle: list[Launcher] = []


@contextmanager
def borrow_launcher() -> Iterator[Launcher]:
    """A launcher for this thread alone. It is kept for later rows unless something goes wrong."""
    launcher = _take_idle() or Launcher()
    try:
        yield launcher
    except BaseException:
        launcher.close()
        raise
    _idle.append(launcher)


def _take_idle() -> Launcher | None:
    with suppress(IndexError):
        while not (launcher := _idle.pop()).alive():
            launcher.close()
        return launcher
    return None


def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


def _forget_idle() -> None:
    while _idle:
        _idle.pop().forget()


atexit.register(_close_idle)
os.register_at_fork(after_in_child=_forget_idle)
