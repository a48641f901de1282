"""A 1 ms reward on two Ray nodes of one worker each, beside the local engine with two workers.

    python benchmarks/ray_nodes.py

Needs the extra `ray`, `unshare` and `ip`. It runs in a network namespace that has nothing but loopback, and
refuses if it cannot make one. The median of three runs counts.
"""

import statistics
import sys
import time
from pathlib import Path

import psutil

from osmosis_kit import open_reward, osmosis_reward

ROWS, RUNS, BATCH = 4096, 3, 512


@osmosis_reward
def one_millisecond(solution_str, ground_truth, extra_info=None, **kwargs):
    started = time.thread_time()
    while time.thread_time() - started < 0.001:
        pass
    return float(solution_str.endswith(ground_truth))


def in_batches(scorer, rows):
    return [result for start in range(0, len(rows), BATCH) for result in scorer.score(rows[start : start + BATCH])]


WAYS = {
    "one call": lambda scorer, rows: scorer.score(rows),
    "stream": lambda scorer, rows: list(scorer.stream(rows)),
    f"calls of {BATCH}": in_batches,
}


def cpu_seconds():
    """Of every process in our namespace, Ray's own included."""
    return sum(sum(process.info["cpu_times"][:4]) for process in psutil.process_iter(["cpu_times"]))


def run(way, scorer, rows):
    """Rows a second, and milliseconds of CPU a row."""
    cpu, started = cpu_seconds(), time.perf_counter()
    results = way(scorer, rows)
    seconds, cpu = time.perf_counter() - started, cpu_seconds() - cpu
    assert [result.score for result in results] == [float(index % 2) for index in range(len(rows))]
    return len(rows) / seconds, 1000 * cpu / len(rows)


def measure(**options):
    rows = [{"solution_str": f"{'Step by step. ' * 40}{index % 2}", "ground_truth": "1"} for index in range(ROWS)]
    with open_reward(f"{__file__}:one_millisecond", **options) as scorer:
        scorer.score(rows[:1000])
        runs = {name: [run(way, scorer, rows) for _ in range(RUNS)] for name, way in WAYS.items()}
    return {name: [*map(statistics.median, zip(*figures, strict=True))] for name, figures in runs.items()}


def compare(cluster):
    local = measure(workers=2)  # before Ray starts, so that what it costs when idle counts against it alone
    with cluster as nodes:
        on_ray = measure(ray=nodes.address)
    for name in WAYS:
        (here, cpu_here), (there, cpu_there) = local[name], on_ray[name]
        rates = f"local {here:5,.0f} rows/s, two Ray nodes {there:5,.0f}: {there / here:.2f}x"
        print(f"{name:13} {rates}   (CPU a row: {cpu_here:.2f} ms, {cpu_there:.2f} ms)")


def main():
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.cluster import loopback_cluster

    if loopback_cluster.is_inside():
        compare(loopback_cluster.cluster_of("a", "b"))
    elif reason := loopback_cluster.why_no_namespace():
        sys.exit(f"Ray is not started without a loopback-only network namespace: {reason}")
    else:
        sys.exit(loopback_cluster.run_isolated(__file__).returncode)


if __name__ == "__main__":
    main()
