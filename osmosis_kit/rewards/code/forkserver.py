"""A clean interpreter that forks a confined process on request.

It is started with none of the caller's environment and never sees a program or a test, so a child
finds neither in its memory. It ends, and ends its children, when the caller's socket closes.
"""

from __future__ import annotations

import gc
import json
import marshal
import math
import os
import resource
import shutil
import signal
import site
import socket
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

from osmosis_kit.rewards.code import roles
from osmosis_kit.rewards.code.launcher import MAX_OUTPUT, READY
from osmosis_kit.sandbox import Policy, confine
from osmosis_kit.sandbox.confinement import lower_limit
from osmosis_kit.sandbox.privileges import die_with_parent

_ROLES = {"script": roles.run_script, "program": roles.run_program, "tests": roles.run_tests}
_COMMON_MODULES = ("bisect", "copy", "hashlib", "heapq", "itertools", "string", "threading")


def main(control_descriptor: int) -> None:
    for name in _COMMON_MODULES:
        import_module(name)
    site.setquit()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the caller's to handle
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    gc.freeze()  # a child's collections then copy none of these pages
    with socket.socket(fileno=control_descriptor) as control:
        order = _serve(control)
    if order:
        _become(*order)


def _serve(control: socket.socket) -> tuple[dict[str, Any], list[int]] | None:
    """Returns in each child with its order, and in the server when the caller has gone."""
    children: dict[int, str] = {}
    with suppress(ConnectionError):
        while (received := socket.recv_fds(control, 1 << 14, 3))[0]:
            request, descriptors = json.loads(received[0]), received[1]
            if request is None:
                control.sendall(json.dumps(_end(children)).encode())
                continue
            if (pid := os.fork()) == 0:
                return request, descriptors
            children[pid] = request["scratch"]
            for descriptor in descriptors:
                os.close(descriptor)
            control.sendall(json.dumps(pid).encode())
    _end(children)
    return None


def _end(children: dict[int, str]) -> list[int]:
    for pid in children:
        os.kill(pid, signal.SIGKILL)
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)  # without the sandbox, it may have children
    statuses = [os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) for pid in children]
    while children:
        _remove(children.popitem()[1])
    return statuses


def _remove(folder: str) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        subprocess.run(["rm", "-rf", folder], stderr=subprocess.DEVNULL)  # it manages any depth


def _become(request: dict[str, Any], descriptors: list[int]) -> None:
    channel = socket.socket(fileno=descriptors[0])
    try:
        _confine(request)
    except Exception as error:
        channel.sendall(str(error).encode())
        os._exit(1)
    channel.sendall(READY)
    with channel.makefile("rb") as reader:
        job = marshal.loads(reader.read())
    _ROLES[request["role"]](channel, job, *descriptors[1:])  # type: ignore[operator]


def _confine(request: dict[str, Any]) -> None:
    scratch = os.environ["HOME"] = os.environ["TMPDIR"] = request["scratch"]
    os.chdir(scratch)
    os.dup2(1, 2)  # both are now /dev/null
    os.setsid()
    sys.argv = ["solution.py"]
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    if sys.platform == "linux":
        die_with_parent()
        lower_limit(resource.RLIMIT_AS, request["memory_mb"] << 20)
    if request["confined"]:
        confine(Policy(scratch, readable=(), processes=1))
    lower_limit(resource.RLIMIT_FSIZE, MAX_OUTPUT)
    lower_limit(resource.RLIMIT_NOFILE, 64)
    lower_limit(resource.RLIMIT_CPU, math.ceil(request["seconds"]) + 1)  # in case the caller is suspended
