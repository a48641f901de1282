"""Times `osmosis diff` on a commit that stops a reward from reading "1,000", and checks the rows that it names.

    python benchmarks/diff_speed.py DATA_FOLDER

DATA_FOLDER holds gsm8k.jsonl. The peer is the way without `diff`: `osmosis score` at each commit.
"""

from __future__ import annotations

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 3
TARGET_SECONDS = 3.0
REWARD = """\
import re

from osmosis_kit import osmosis_reward

NUMBER = re.compile(r"PATTERN")


@osmosis_reward(range=(0, 1))
def last_number(solution_str: str, ground_truth: str, extra_info: dict | None = None, **kwargs) -> float:
    found = NUMBER.findall(solution_str)
    return float(bool(found) and found[-1].replace(",", "") == ground_truth.replace(",", ""))
"""
VERSIONS = [REWARD.replace("PATTERN", pattern) for pattern in (r"-?\d[\d,]*(?:\.\d+)?", r"-?\d+(?:\.\d+)?")]


def commit_versions(root: Path, scaffold: bool) -> None:
    git = ["git", "-C", str(root), "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    if scaffold:
        subprocess.run([sys.executable, "-m", "osmosis_kit", "init", root], check=True, capture_output=True)
    (root / "reward_fn").mkdir(parents=True, exist_ok=True)
    subprocess.run([*git, "init", "-q"], check=True)
    for source in VERSIONS:
        (root / "reward_fn/last_number.py").write_text(source)
        subprocess.run([*git, "add", "-A"], check=True)
        subprocess.run([*git, "commit", "-qm", "version"], check=True)


def changed_in_a_bare_loop(rows: list[dict]) -> list[str]:
    scores = []
    for source in VERSIONS:
        module: dict = {}
        exec(source, module)
        scores.append([module["last_number"](row["solution_str"], row["ground_truth"]) for row in rows])
    return [row["id"] for row, before, after in zip(rows, *scores, strict=True) if before != after]


def timed(root: Path, commands: list[list[str]]) -> tuple[float, float, str]:
    """Seconds, CPU seconds and the last output. Nothing is cached."""
    with tempfile.TemporaryDirectory() as empty:
        env = {**os.environ, "OSMOSIS_CACHE": empty}
        start, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        for command in commands:
            done = subprocess.run(
                [sys.executable, "-m", "osmosis_kit", *command], cwd=root, env=env, capture_output=True, text=True
            )
            if done.returncode:
                sys.exit(done.stdout + done.stderr)
        return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu, done.stdout


def named_rows(output: str) -> list[str]:
    return [row["id"] for reward in json.loads(output)["rewards"] for row in reward["changed_rows"]]


def main() -> None:
    data = Path(sys.argv[1]).resolve() / "gsm8k.jsonl"
    rows = [json.loads(line) for line in data.read_text().splitlines()]
    expected = changed_in_a_bare_loop(rows)
    diff = ["diff", "HEAD~", "HEAD", "--data", str(data), "--format", "json"]
    with tempfile.TemporaryDirectory() as folder:
        alone, scaffolded = Path(folder, "alone"), Path(folder, "scaffolded")
        commit_versions(alone, scaffold=False)
        commit_versions(scaffolded, scaffold=True)
        ways = {
            "score at each commit": (alone, [["score", f"last_number@{ref}", str(data)] for ref in ("HEAD~", "HEAD")]),
            "diff": (alone, [diff]),
            "diff --no-findings": (alone, [[*diff, "--no-findings"]]),
            "diff, with init's rewards": (scaffolded, [diff]),
        }
        best = {name: min(timed(*way) for _ in range(RUNS)) for name, way in ways.items()}
    peer = best["score at each commit"][0]
    for name, (seconds, cpu, output) in best.items():
        print(f"{name:<28}{seconds:6.2f} s{cpu:7.2f} CPU s{seconds / peer:7.2f}x the peer")
        if name.startswith("diff") and named_rows(output) != expected:
            sys.exit("diff named other rows than a bare loop finds")
    print(f"Named exactly the {len(expected)} of {len(rows):,} rows that changed. Target: under {TARGET_SECONDS:g} s.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main()
