"""Rows per second over HTTP: `osmosis serve` against reward-kit's server, with one cheap reward and real answers.

    python -m venv /tmp/peer && /tmp/peer/bin/pip install reward-kit==0.4.1 "mcp<2"
    python benchmarks/http_scoring.py DATA --peer /tmp/peer/bin/python

DATA is the folder that holds gsm8k.jsonl. Both servers get the same client, four threads of `requests`, and ours
has two workers. reward-kit's takes one row a request. The ways take turns, and each one's best round counts.
"""

from __future__ import annotations

import argparse
import itertools
import json
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import requests
from platform_rig import Rig, rig

from osmosis_kit import open_reward
from osmosis_kit.platform import connect

CLIENTS = 4
ROUNDS = 3
FEW, MANY = 2_000, 51_200
PEER = "reward-kit, single rows"
RULE = r"""
import re

NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?")


def matches(text, truth):
    numbers = NUMBER.findall(text)
    return float(bool(numbers) and numbers[-1].replace(",", "") == truth.replace(",", ""))
"""
OURS = """
from osmosis_kit import osmosis_reward


@osmosis_reward
def cheap(solution_str: str, ground_truth: str, extra_info: dict | None = None, **kwargs) -> float:
    return matches(solution_str, ground_truth)
"""
THEIRS = """
from reward_kit.models import EvaluateResult


def cheap(messages, ground_truth, **kwargs):
    return EvaluateResult(score=matches(messages[-1]["content"], ground_truth), metrics={})
"""
Way = Callable[[list[dict]], list[float]]


def in_threads(work: Way, clients: int = CLIENTS) -> Way:
    def run(rows: list[dict]) -> list[float]:
        size = -(-len(rows) // clients)
        with ThreadPoolExecutor(clients) as threads:
            return list(itertools.chain(*threads.map(work, (rows[n : n + size] for n in range(0, len(rows), size)))))

    return run


def post_batches(bench: Rig, size: int) -> Way:
    def work(rows: list[dict]) -> list[float]:
        url = f"{bench.url}/v1/projects/bench/rewards/cheap/score"
        with requests.Session() as session:
            session.headers["Authorization"] = f"Bearer {bench.token}"
            replies = (session.post(url, json={"rows": rows[n : n + size]}) for n in range(0, len(rows), size))
            return [result["score"] for reply in replies for result in reply.json()["results"]]

    return in_threads(work)


@contextmanager
def reward_kit(python: str, folder: Path) -> Iterator[Way]:
    def work(rows: list[dict]) -> list[float]:
        with requests.Session() as session:
            bodies = (
                {
                    "messages": [{"role": "assistant", "content": row["solution_str"]}],
                    "ground_truth": row["ground_truth"],
                }
                for row in rows
            )
            return [session.post(f"http://127.0.0.1:{port}/evaluate", json=body).json()["score"] for body in bodies]

    (folder / "peer.py").write_text(RULE + THEIRS)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [python, "-m", "reward_kit.generic_server", "peer.cheap", "--host", "127.0.0.1", "--port", str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    # A session of its own, as ours has: Linux shares the CPUs between sessions.
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **quiet) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield in_threads(work)
        finally:
            server.terminate()


def best_rates(ways: dict[str, tuple[Way, int]], rows: list[dict]) -> dict[str, float]:
    rule: dict = {}
    exec(RULE, rule)
    expected = [rule["matches"](row["solution_str"], row["ground_truth"]) for row in rows]
    rates = dict.fromkeys(ways, 0.0)
    for _, (name, (way, count)) in itertools.product(range(ROUNDS), ways.items()):
        started = time.perf_counter()
        scores = way(rows[:count])
        rates[name] = max(rates[name], count / (time.perf_counter() - started))
        assert scores == expected[:count], name
    return rates


def main(data: Path, peer: str | None) -> None:
    records = map(json.loads, itertools.cycle((data / "gsm8k.jsonl").read_text(encoding="utf-8").splitlines()))
    rows = [
        {key: record[key] for key in ("solution_str", "ground_truth")} for record in itertools.islice(records, MANY)
    ]
    with rig() as bench, ExitStack() as stack:
        bench.commit(cheap=RULE + OURS)
        with connect() as platform:
            assert platform.sync(bench.repo, "bench").ok
        bench.start_server("--workers=2")
        reward = stack.enter_context(open_reward("bench/cheap", url=bench.url, token=bench.token))
        ways = {PEER: (stack.enter_context(reward_kit(peer, bench.repo.parent)), FEW)} if peer else {}
        ways |= {
            "ours, single rows (target 1x)": (post_batches(bench, 1), FEW),
            "ours, batches of 256 (target 30x)": (post_batches(bench, 256), MANY),
            "open_reward, one large call": (lambda rows: [result.score for result in reward.score(rows)], MANY),
            "open_reward, 32 threads of single rows": (
                in_threads(lambda rows: [reward.score([row])[0].score for row in rows], 32),
                FEW,
            ),
        }
        rates = best_rates(ways, rows)
    for name, rate in rates.items():
        print(f"{name:40}{rate:9,.0f} rows/s" + (f" {rate / rates[PEER]:7.2f}x" if peer else ""))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", metavar="PYTHON", help="a Python that has reward-kit; without it there are no ratios")
    main(**vars(parser.parse_args()))
