"""Shows a reward another time of day and year, to see whether its score follows."""

from __future__ import annotations

import datetime
import time
from collections.abc import Iterable
from typing import Any

_real_time, _real_datetime = time.time, datetime.datetime
_offset = 0.0


class _SameType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _real_datetime)


class _Datetime(datetime.datetime, metaclass=_SameType):
    @classmethod
    def now(cls, tz: Any = None) -> Any:
        return _real_datetime.fromtimestamp(_time(), tz)

    @classmethod
    def utcnow(cls) -> Any:
        return cls.now(datetime.timezone.utc).replace(tzinfo=None)


def _time() -> float:
    return _real_time() + _offset


def shift(seconds: float, namespaces: Iterable[dict[str, Any]]) -> None:
    """Move the wall clock for the rest of this process. `date.today()` follows `time.time`."""
    global _offset
    _offset = seconds
    for namespace in (vars(time), vars(datetime), *namespaces):
        for name, value in list(namespace.items()):
            if value is _real_time or value is _real_datetime:
                namespace[name] = _time if value is _real_time else _Datetime
