"""Rows per second over HTTP: `osmosis serve` against reward-kit's server, with one cheap reward and real answers.

    python -m venv /tmp/peer && /tmp/peer/bin/pip install reward-kit==0.4.1 "mcp<2"
    python benchmarks/http_scoring.py DATA --peer /tmp/peer/bin/python

DATA is the folder that holds gsm8k.jsonl. Both servers get the same four client threads, and ours has two workers.
reward-kit's takes one row a request. `requests` costs more CPU than either server, so single rows are also sent with
`http.client`. The ways take turns, and each one's median round counts.
"""

from __future__ import annotations

import argparse
import http.client
import itertools
import json
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import requests
from platform_rig import Rig, rig

from osmosis_kit import open_reward
from osmosis_kit.platform import connect

CLIENTS = 4
ROUNDS = 21
FEW, MANY = 400, 20_480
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
Client = Callable[[str, dict[str, str], Iterator[dict]], list[dict]]


def in_threads(work: Way, clients: int = CLIENTS) -> Way:
    def run(rows: list[dict]) -> list[float]:
        size = -(-len(rows) // clients)
        with ThreadPoolExecutor(clients) as threads:
            return list(itertools.chain(*threads.map(work, (rows[n : n + size] for n in range(0, len(rows), size)))))

    return run


def with_requests(url: str, headers: dict[str, str], bodies: Iterator[dict]) -> list[dict]:
    with requests.Session() as session:
        session.headers.update(headers)
        return [session.post(url, json=body).json() for body in bodies]


def with_http_client(url: str, headers: dict[str, str], bodies: Iterator[dict]) -> list[dict]:
    address, replies = urlsplit(url), []
    with closing(http.client.HTTPConnection(address.netloc)) as connection:
        for body in bodies:
            data = json.dumps(body).encode()
            connection.request("POST", address.path, data, {"Content-Type": "application/json", **headers})
            replies.append(json.load(connection.getresponse()))
    return replies


def ours(bench: Rig, client: Client, size: int) -> Way:
    def work(rows: list[dict]) -> list[float]:
        url = f"{bench.url}/v1/projects/bench/rewards/cheap/score"
        bodies = ({"rows": rows[n : n + size]} for n in range(0, len(rows), size))
        replies = client(url, {"Authorization": f"Bearer {bench.token}"}, bodies)
        return [result["score"] for reply in replies for result in reply["results"]]

    return in_threads(work)


def theirs(url: str, client: Client) -> Way:
    def work(rows: list[dict]) -> list[float]:
        bodies = (
            {"messages": [{"role": "assistant", "content": row["solution_str"]}], "ground_truth": row["ground_truth"]}
            for row in rows
        )
        return [reply["score"] for reply in client(url, {}, bodies)]

    return in_threads(work)


@contextmanager
def reward_kit(python: str, folder: Path) -> Iterator[str]:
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
            yield f"http://127.0.0.1:{port}/evaluate"
        finally:
            server.terminate()


def median_rates(ways: dict[tuple[str, str], tuple[Way, int]], rows: list[dict]) -> dict[tuple[str, str], float]:
    rule: dict = {}
    exec(RULE, rule)
    expected = [rule["matches"](row["solution_str"], row["ground_truth"]) for row in rows]
    rates: dict[tuple[str, str], list[float]] = {name: [] for name in ways}
    for _, (name, (way, count)) in itertools.product(range(ROUNDS), ways.items()):
        started = time.perf_counter()
        scores = way(rows[:count])
        rates[name].append(count / (time.perf_counter() - started))
        assert scores == expected[:count], name
    return {name: statistics.median(rounds) for name, rounds in rates.items()}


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
        url = stack.enter_context(reward_kit(peer, bench.repo.parent)) if peer else None
        ways: dict[tuple[str, str], tuple[Way, int]] = {}
        for name, client in {"http.client": with_http_client, "requests": with_requests}.items():
            if url:
                ways[name, "reward-kit"] = theirs(url, client), FEW
            ways[name, "single rows"] = ours(bench, client, 1), FEW
        ways["requests", "batches of 256"] = ours(bench, with_requests, 256), MANY
        ways["open_reward", "one large call"] = (lambda rows: [result.score for result in reward.score(rows)]), MANY
        singly = in_threads(lambda rows: [reward.score([row])[0].score for row in rows], 32)
        ways["open_reward", "32 threads of single rows"] = singly, FEW
        rates = median_rates(ways, rows)
    for (client_name, name), rate in rates.items():
        base = rates.get((client_name, "reward-kit")) or rates.get(("requests", "reward-kit"))
        print(f"{client_name:13}{name:28}{rate:9,.0f} rows/s" + (f" {rate / base:7.2f}x" if base else ""))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", metavar="PYTHON", help="a Python that has reward-kit; without it there are no ratios")
    main(**vars(parser.parse_args()))
