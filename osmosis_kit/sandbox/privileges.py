"""Give up root. The kernel exempts root from the limit on processes, whatever its capabilities."""

from __future__ import annotations

import ctypes
import os
import struct
from contextlib import suppress

from osmosis_kit.sandbox.kernel import call

_NOBODY = 65534
_DAC_OVERRIDE = 1
_CAPABILITIES_V3 = 0x20080522
_SET_PDEATHSIG, _GET_PDEATHSIG, _SET_DUMPABLE, _SET_SECUREBITS, _SET_NO_NEW_PRIVS, _AMBIENT = 1, 2, 4, 28, 38, 47
_KEEP_ACROSS_SETUID, _RAISE = 4, 2


def drop(*, keep_file_access: bool) -> None:
    """Give up every capability for good, and become `nobody` if root.

    `keep_file_access` retains the one capability that overrides files' modes, so that Python under
    /root stays readable. Landlock still decides which files those are.
    """
    death_signal = ctypes.c_int()
    call("prctl", _GET_PDEATHSIG, ctypes.byref(death_signal))
    if os.geteuid() == 0:
        with suppress(OSError):  # a container may have one user only, or withhold the capabilities for this
            _become_nobody()
    _keep_only(1 << _DAC_OVERRIDE if keep_file_access else 0)
    call("prctl", _SET_NO_NEW_PRIVS, 1)
    call("prctl", _SET_PDEATHSIG, death_signal.value)  # a change of user clears it


def die_with_parent() -> None:
    call("prctl", _SET_PDEATHSIG, 9)


def has_file_access() -> bool:
    return bool(_permitted() & 1 << _DAC_OVERRIDE)


def _become_nobody() -> None:
    if not has_file_access():
        return  # as another user it could no longer read its own files
    call("prctl", _SET_SECUREBITS, _KEEP_ACROSS_SETUID)
    os.setgroups([])
    os.setresgid(_NOBODY, _NOBODY, _NOBODY)
    os.setresuid(_NOBODY, _NOBODY, _NOBODY)
    call("prctl", _SET_DUMPABLE, 1)  # or /proc/self would stay root's


def _header() -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITIES_V3, 0))


def _permitted() -> int:
    sets = ctypes.create_string_buffer(24)
    call("capget", _header(), sets)
    return struct.unpack("6I", sets.raw)[1]


def _keep_only(wanted: int) -> None:
    kept = wanted & _permitted()
    call("capset", _header(), struct.pack("6I", kept, kept, kept, 0, 0, 0))
    if kept:
        call("prctl", _AMBIENT, _RAISE, _DAC_OVERRIDE)  # so that programs that it starts have it too
