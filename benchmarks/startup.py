"""What importing the decorators and `osmosis --help` cost, beside the imports that they cannot avoid.

    python benchmarks/startup.py

Run it where the wheel is installed. The commands take turns, and each one's median of 60 runs counts.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DECORATE = """
from osmosis_kit import osmosis_reward
@osmosis_reward
def f(solution_str: str, ground_truth: str, extra_info: dict | None = None, **kwargs) -> float: ...
"""


def milliseconds(command):
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=tempfile.gettempdir())
    return (time.perf_counter() - started) * 1000


def compare(title, command, floor):
    pairs = [(milliseconds(command), milliseconds([sys.executable, "-c", floor])) for _ in range(60)]
    ours, theirs = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"{title}: {ours:.1f} ms, {ours / theirs:.2f}x `{floor}` ({theirs:.1f} ms)")


if __name__ == "__main__":
    compare("import and decorate", [sys.executable, "-c", DECORATE], "import inspect, typing")
    compare("osmosis --help", [Path(sys.executable).with_name("osmosis"), "--help"], "import click")
