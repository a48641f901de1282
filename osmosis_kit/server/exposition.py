"""Prometheus's text format. It is small enough to write here, which keeps a package out of the core install."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import psutil

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


class Sample(NamedTuple):
    labels: Mapping[str, object]
    value: float
    suffix: str = ""  # a histogram's _bucket, _sum or _count


def family(name: str, kind: str, description: str, samples: Iterable[Sample]) -> str:
    lines = [f"# HELP {name} {description}", f"# TYPE {name} {kind}"]
    for labels, value, suffix in samples:
        pairs = ",".join(f'{key}="{str(text).translate(_ESCAPES)}"' for key, text in sorted(labels.items()))
        lines.append(f"{name}{suffix}{'{' + pairs + '}' if pairs else ''} {float(value)}")
    return "\n".join(lines) + "\n"


def process_families() -> Iterator[str]:
    """The server's own process, under the names that every Prometheus client uses."""
    process = psutil.Process()
    for name, kind, description, value in (
        ("cpu_seconds_total", "counter", "User and system CPU time.", sum(process.cpu_times()[:2])),
        ("resident_memory_bytes", "gauge", "Resident memory.", process.memory_info().rss),
        ("open_fds", "gauge", "Open descriptors.", process.num_fds()),
        ("start_time_seconds", "gauge", "When it started, since the epoch.", process.create_time()),
    ):
        yield family(f"process_{name}", kind, description, [Sample({}, value)])
