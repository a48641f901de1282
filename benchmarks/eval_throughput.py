"""How close `osmosis eval` comes to the ideal time, against a loopback model that takes 200 ms.

    python benchmarks/eval_throughput.py [--rounds 50]

The ideal is requests / concurrency * 200 ms. Our time is the whole command's: Python's start, the reward's
import, generation with the cache on, scoring and the run's files. The peer is a bare pool of threads that
sends the same requests and scores nothing. The target is 1.15x.
"""

import argparse
import http.client
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.judges.standin import StandIn

LATENCY, SAMPLES = 0.2, 4


def answer(call):
    time.sleep(LATENCY)
    return "42"


def ours(server, folder, requests, concurrency):
    rows = ({"prompt": f"Question {n}", "ground_truth": "42"} for n in range(requests // SAMPLES))
    (folder / "data.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    flags = ["-d", "data.jsonl", "-r", "builtin:exact_match", "-n", str(SAMPLES), "--batch-size", str(concurrency)]
    model = ["--model", "m", "--base-url", f"{server.url}/v1", "--api-key", "none"]
    command = [sys.executable, "-m", "osmosis_kit", "eval", "-q", "--format", "json", *flags, *model]
    env = {**os.environ, "OSMOSIS_CACHE": str(folder / f"cache-{requests}")}
    env |= {"PYTHONPYCACHEPREFIX": str(folder / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
    summary = json.loads(subprocess.run(command, cwd=folder, env=env, stdout=subprocess.PIPE, check=True).stdout)
    assert summary["requests"] == summary["rewards"]["builtin:exact_match"]["scored"] == requests
    return summary["seconds"]


def bare(server, requests, concurrency):
    def lane(_):
        connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
        for n in range(requests // concurrency):
            body = {"model": "m", "messages": [{"role": "user", "content": f"Question {n}"}]}
            connection.request("POST", "/v1/chat/completions", json.dumps(body).encode())
            connection.getresponse().read()

    with ThreadPoolExecutor(concurrency) as threads:
        list(threads.map(lane, range(concurrency)))


def children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=50, help="requests for each unit of concurrency")
    rounds = parser.parse_args().rounds
    ideal = rounds * LATENCY
    print("concurrency  requests  ideal s  osmosis eval  without its start  bare threads  our CPU s")
    for concurrency in (4, 16, 64):
        requests = rounds * concurrency
        with StandIn(answer) as server, tempfile.TemporaryDirectory() as folder:
            ours(server, Path(folder), SAMPLES, concurrency)  # compiles the bytecode, as an install does
            cpu, began = children_cpu(), time.perf_counter()
            inner = ours(server, Path(folder), requests, concurrency)
            middle, cpu = time.perf_counter(), children_cpu() - cpu
            assert server.most_at_once <= concurrency
            bare(server, requests, concurrency)
            ratios = (middle - began) / ideal, inner / ideal, (time.perf_counter() - middle) / ideal
        print(
            "{:11} {:9} {:8.1f} {:12.2f}x {:17.2f}x {:12.2f}x {:10.2f}".format(
                concurrency, requests, ideal, *ratios, cpu
            )
        )


if __name__ == "__main__":
    main()
