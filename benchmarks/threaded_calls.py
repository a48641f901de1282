"""32 threads that each score one row at a time, as verl does: through the adapter, and by calling the function.

    python benchmarks/threaded_calls.py [--rows 4000] [--remote]

The reward computes for 1 ms. The target is 1.5x on two cores. --remote also goes through `osmosis serve` on loopback.
"""

from __future__ import annotations

import argparse
import os
import runpy
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from osmosis_kit.trainers import verl_reward

THREADS = 32
ROUNDS = 3
OSMOSIS = [sys.executable, "-m", "osmosis_kit"]
REWARD = '''
import time

from osmosis_kit import osmosis_reward


@osmosis_reward(range=(0, 1))
def one_ms(solution_str: str, ground_truth: str, extra_info: dict | None = None, **kwargs) -> float:
    """Exact match, after a millisecond of this thread's own CPU time."""
    until = time.thread_time() + 0.001
    while time.thread_time() < until:
        pass
    return float(solution_str.strip() == ground_truth)
'''


def rate(call: Callable[..., Any], rows: int) -> float:
    def work(thread: int) -> None:
        for index in range(thread, rows, THREADS):
            got = call(data_source="sums", solution_str="4", ground_truth=str(index % 8), extra_info={"index": index})
            assert (got["score"] if isinstance(got, dict) else got) == (index % 8 == 4)

    with ThreadPoolExecutor(THREADS) as threads:
        start = time.perf_counter()
        list(threads.map(work, range(THREADS)))
        return rows / (time.perf_counter() - start)


@contextmanager
def served(repo: Path) -> Iterator[dict[str, str]]:
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    for command in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Add the reward"]):
        subprocess.run(["git", *command], cwd=repo, check=True)
    subprocess.run([*OSMOSIS, "sync", "--project", "bench"], cwd=repo, check=True, capture_output=True)
    token = subprocess.check_output([*OSMOSIS, "token", "create"], text=True, stderr=subprocess.DEVNULL).strip()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([*OSMOSIS, "serve", "--port", str(port)], stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not listens(port):
                time.sleep(0.1)
            yield {"url": f"http://127.0.0.1:{port}", "token": token}
        finally:
            server.terminate()


def listens(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4000)
    parser.add_argument("--remote", action="store_true")
    args = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ.update(OSMOSIS_HOME=str(folder / "home"), OSMOSIS_URL="")
        source = folder / "repo" / "reward_fn" / "one_ms.py"
        source.parent.mkdir(parents=True)
        source.write_text(REWARD)
        ways = {
            "direct": runpy.run_path(str(source))["one_ms"].__wrapped__,
            "adapter": stack.enter_context(verl_reward("one_ms", repo=folder / "repo")),
        }
        if args.remote:
            login = stack.enter_context(served(folder / "repo"))
            ways["adapter, over HTTP"] = stack.enter_context(verl_reward("bench/one_ms", **login))
        for call in ways.values():
            rate(call, 4 * THREADS)
        rounds = [{name: rate(call, args.rows) for name, call in ways.items()} for _ in range(ROUNDS)]
    best = {name: max(rates[name] for rates in rounds) for name in ways}
    print(f"{THREADS} threads, {args.rows:,} rows, {os.cpu_count()} cores, best of {ROUNDS}")
    for name, value in best.items():
        print(f"{name:20} {value:8,.0f} rows/s  {value / best['direct']:.2f}x")


if __name__ == "__main__":
    main()
