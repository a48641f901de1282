"""32 clients score through syncs, rollbacks and killed workers. Every reply must be right for the commit that it names.

    python benchmarks/soak.py [SECONDS]

The default is 300 seconds. A row may fail only as a `crash`, and each kill may cost one row at most.
Memory is flat if the last third's median is within a tenth of the middle third's, for the server and for all
its processes together. The first third fills the server's allowance of four open rewards; a short run is not judged.
"""

from __future__ import annotations

import argparse
import os
import random
import statistics
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import requests
from platform_rig import Rig, rig

from osmosis_kit.platform import connect

JUDGED_FROM_SECONDS = 60


def score(bench: Rig, seed: int, stop: threading.Event) -> Counter[str]:
    chance, tally = random.Random(seed), Counter[str]()
    with requests.Session() as session:
        session.headers["Authorization"] = f"Bearer {bench.token}"
        while not stop.is_set():
            answers = chance.choices("12", k=chance.choice([1, 8, 64, 256]))
            rows = [{"id": n, "solution_str": answer, "ground_truth": "1"} for n, answer in enumerate(answers)]
            reply = session.post(f"{bench.url}/v1/projects/bench/rewards/numbered/score", json={"rows": rows})
            tally["replies"] += 1
            if reply.status_code != 200:
                tally["wrong"] += 1
                continue
            body = reply.json()
            for row, result in zip(rows, body["results"], strict=True):
                expected = {"id": row["id"], "score": bench.numbers[body["commit"]] * (row["solution_str"] == "1")}
                crashed = result.get("error", {}).get("kind") == "crash" and result["id"] == row["id"]
                tally["right" if result == expected else "crashed" if crashed else "wrong"] += 1
    return tally


def publish(bench: Rig, stop: threading.Event) -> Counter[str]:
    tally = Counter[str]()
    with connect(bench.url, bench.token) as platform:
        while not tally or not stop.wait(1):
            commit = bench.commit_next_number()
            tally["syncs" if platform.sync(bench.repo, "bench").live == commit else "wrong"] += 1
            if tally["syncs"] % 2 and not stop.wait(0.5):
                tally["rollbacks" if platform.rollback("bench")["previous"] == commit else "wrong"] += 1
    return tally


def kill_workers(bench: Rig, stop: threading.Event) -> Counter[str]:
    chance, tally = random.Random(0), Counter[str]()
    with connect(bench.url, bench.token) as platform:
        while not stop.wait(0.5):
            # The live release's processes, of any rank. A kill among the gate's would rightly refuse the sync.
            live = platform.status("bench")["commit"]
            tree = bench.git("rev-parse", live + "^{tree}")
            with suppress(psutil.Error, IndexError):
                family = psutil.Process(bench.server.pid).children(recursive=True)
                chance.choice([process for process in family if process.cwd().endswith(tree)]).kill()
                tally["kills"] += 1
                with platform.open("bench", "numbered", live) as reward:  # one blow at a time: wait for the recovery
                    reward.score([{"solution_str": "1", "ground_truth": "1"}])
    return tally


def sample_memory(server: psutil.Process, seconds: float) -> list[tuple[float, float]]:
    """The MiB of the server, and of it with all its processes, about once a second."""
    samples, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        own = total = server.memory_info().rss
        for process in server.children(recursive=True):
            with suppress(psutil.Error):
                total += process.memory_info().rss
        samples.append((own / 2**20, total / 2**20))
        time.sleep(min(1, seconds / 6))
    return samples


def main(seconds: float, clients: int) -> bool:
    with rig() as bench, ThreadPoolExecutor(clients + 2) as threads:
        bench.commit_next_number()
        with connect() as platform:
            assert platform.sync(bench.repo, "bench").ok
        os.environ["OSMOSIS_MAX_POOLS"] = "4"
        server, stop = psutil.Process(bench.start_server().pid), threading.Event()
        jobs = [threads.submit(score, bench, seed, stop) for seed in range(clients)]
        jobs += [threads.submit(publish, bench, stop), threads.submit(kill_workers, bench, stop)]
        try:
            samples = sample_memory(server, seconds)
        finally:
            stop.set()
        tally = sum((job.result() for job in jobs), Counter[str]())
    names = ("replies", "right", "crashed", "wrong", "syncs", "rollbacks", "kills")
    print(f"{clients} clients, {seconds:g} s:", ", ".join(f"{tally[name]:,} {name}" for name in names))
    flat, third = True, max(1, len(samples) // 3)
    for name, series in zip(("server", "with workers"), zip(*samples, strict=True), strict=True):
        middle, last = statistics.median(series[-2 * third : -third] or series), statistics.median(series[-third:])
        print(f"memory, {name}: {middle:.0f} MiB, then {last:.0f} MiB ({last / middle:.2f}x)")
        flat &= last <= 1.1 * middle or seconds < JUDGED_FROM_SECONDS
    return flat and tally["right"] > 0 and not tally["wrong"] and tally["crashed"] <= tally["kills"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seconds", nargs="?", type=float, default=300)
    parser.add_argument("--clients", type=int, default=32)
    sys.exit(0 if main(**vars(parser.parse_args())) else "failed")
