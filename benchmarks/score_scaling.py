"""How the time and memory of `osmosis score` grow from 100,000 rows to 1,000,000.

    python benchmarks/score_scaling.py DATA_FOLDER

DATA_FOLDER holds gsm8k.jsonl, whose rows are repeated. The larger file takes 700 MB of temporary space.
The peer is a script that reads the same file, calls the same function and writes a line for each row.
Targets: time grows at most 11x, and peak memory is flat and under 200 MB.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

REWARD = """
import re
from osmosis_kit import osmosis_reward

@osmosis_reward
def final_number(solution_str: str, ground_truth: str, extra_info=None, **kwargs) -> float:
    numbers = re.findall(r"-?\\d[\\d,]*(?:\\.\\d+)?", solution_str)
    return float(bool(numbers) and numbers[-1].replace(",", "") == ground_truth.replace(",", ""))
"""
BARE_LOOP = """
import json
from reward_fn.answer import final_number

with open("rows.jsonl") as rows, open("out.jsonl", "w") as out:
    for row in map(json.loads, rows):
        score = final_number(row["solution_str"], row["ground_truth"])
        out.write(json.dumps({"id": row["id"], "score": score}) + "\\n")
"""
SCORE = ["-m", "osmosis_kit", "score", "final_number", "rows.jsonl", "-o", "out.jsonl", "--workers", "2"]


def measure(arguments, folder, rows):
    """Seconds, and the peak of the summed resident memory of the command and its workers, in MB."""
    began, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen([sys.executable, *arguments], cwd=folder, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.1)
        seconds = time.perf_counter() - began
        log.seek(0)
        with open(folder / "out.jsonl") as out:
            scored = sum(json.loads(line)["score"] is not None for line in out)
        if scored != rows:
            sys.exit(f"{scored:,} of {rows:,} rows were scored:\n{log.read()}")
    (folder / "out.jsonl").unlink()
    return seconds, peak / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=100_000, help="the smaller run; the larger has ten times as many")
    options = parser.parse_args()
    lines = (options.data / "gsm8k.jsonl").read_bytes().splitlines(keepends=True)
    runs = []
    print(f"{'rows':>10} {'seconds':>8} {'rows/s':>8} {'peak MB':>8} {'bare loop s':>12} {'speed / bare':>13}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "reward_fn").mkdir()
        (folder / "reward_fn/answer.py").write_text(REWARD)
        for rows in (options.rows, options.rows * 10):
            with open(folder / "rows.jsonl", "wb") as file:
                file.writelines(itertools.islice(itertools.cycle(lines), rows))
            seconds, peak = measure(SCORE, folder, rows)
            bare, _ = measure(["-c", BARE_LOOP], folder, rows)
            ours = f"{rows:>10,} {seconds:>8.2f} {rows / seconds:>8,.0f} {peak:>8.0f}"
            print(f"{ours} {bare:>12.2f} {bare / seconds:>12.2f}x")
            runs.append((seconds, peak))
    (short, low), (long, high) = runs
    print(f"time grew {long / short:.1f}x (target: at most 11x)")
    print(f"memory grew {high / low:.2f}x, to {high:.0f} MB (target: flat, under 200 MB)")


if __name__ == "__main__":
    main()
