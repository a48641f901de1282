"""Apply a policy to the calling process, or say why that cannot be done here."""

from __future__ import annotations

import errno
import os
import resource
import sys

from osmosis_kit.errors import SandboxUnavailable
from osmosis_kit.sandbox import kernel, landlock, mounts, privileges, seccomp
from osmosis_kit.sandbox.policy import DEVICES, Policy, readable_paths

_NO_LANDLOCK = {
    errno.ENOSYS: "Linux {release} offers no Landlock: it needs 5.13 or later, built with CONFIG_SECURITY_LANDLOCK",
    errno.EOPNOTSUPP: "Landlock is switched off: add landlock to the kernel's lsm= boot parameter",
    errno.EPERM: "a seccomp profile around this process forbids Landlock: allow the three landlock_* calls in it",
}


def unavailable() -> str | None:
    """Why `confine` would fail on this machine, or None if it works."""
    if sys.platform != "linux":
        return f"the sandbox needs Linux, and this is {'macOS' if sys.platform == 'darwin' else sys.platform}"
    if kernel.machine() not in kernel.MACHINES or sys.maxsize < 2**32:
        bits = sys.maxsize.bit_length() + 1
        return f"the sandbox needs 64-bit Python on x86_64 or aarch64, and this is {bits}-bit on {kernel.machine()}"
    try:
        landlock.version()
    except OSError as error:
        return _NO_LANDLOCK.get(error.errno or 0, f"Landlock failed: {error}").format(release=os.uname().release)
    return None if seccomp.supported() else "this kernel has no seccomp filters: it needs CONFIG_SECCOMP_FILTER"


def gaps() -> list[str]:
    """What the sandbox cannot prevent on this kernel, although it works."""
    if unavailable() or landlock.version() >= landlock.SIGNALS:
        return []
    return ["before Linux 6.12, a confined worker can send signals to other processes of its user"]


def confine(policy: Policy) -> None:
    """Confine the calling process, which must have one thread, and all its future children, for good.

    Descriptors that are already open stay usable. After `SandboxUnavailable` the process may be
    partly confined, and must not run what it meant to confine.
    """
    if reason := unavailable():
        raise SandboxUnavailable(reason, hint="Run it on Linux 5.13 or later, with Landlock on.")
    if not os.path.isdir(policy.scratch):
        raise SandboxUnavailable(f"the scratch folder {policy.scratch} does not exist", hint="Create it first.")
    try:
        if thread_count(os.getpid()) > 1:
            hint = "Confine it before importing anything that starts threads."
            raise SandboxUnavailable("this process has other threads, which would stay unconfined", hint=hint)
        _apply(policy)
    except OSError as error:
        raise SandboxUnavailable(f"the kernel refused to confine this process: {error}") from error
    os.environ["TMPDIR"] = os.path.abspath(policy.scratch)
    if tempfile := sys.modules.get("tempfile"):
        tempfile.tempdir = None  # type: ignore[attr-defined]


def thread_count(pid: int) -> int:
    """Works under read confinement too, which does not govern stat."""
    return os.stat(f"/proc/{pid}/task").st_nlink - 2


def lower_limit(kind: int, value: int) -> None:
    """Lower a resource limit for good. One that is lower already stays as it is."""
    value = min(limit for limit in (value, *resource.getrlimit(kind)) if limit != resource.RLIM_INFINITY)
    resource.setrlimit(kind, (value, value))


def _apply(policy: Policy) -> None:
    readable = readable_paths(policy)
    writable = [os.path.realpath(path) for path in (policy.scratch, *policy.writable)]
    was_root, file_access = os.geteuid() == 0, privileges.has_file_access()
    # An ordinary user's namespace would cost the capability, where an outer sandbox has left it.
    private = not policy.alone and (was_root or not file_access) and mounts.available(writable)
    if private:
        mounts.enter(writable)
        if mounts.replace_shared_memory([".", *readable, *writable]):
            writable.append(mounts.SHARED_MEMORY)
    privileges.drop(keep_file_access=file_access)
    lower_limit(resource.RLIMIT_CORE, 0)
    # Otherwise the kernel would count all of the user's other processes against the limit.
    if (was_root or private) and not policy.alone:
        lower_limit(resource.RLIMIT_NPROC, policy.processes)
    abi = landlock.version()
    landlock.restrict(readable, [*writable, *DEVICES], abi)
    seccomp.restrict(network=policy.network, metadata=private, alone=policy.alone, abi=abi)
