"""Times how long a report on 100,000 rows takes to open in Chromium, and checks that its last row can be reached.

    python benchmarks/report_opening.py DATA_FOLDER

DATA_FOLDER holds gsm8k.jsonl, whose rows are repeated in a seeded random order. A report is open once the whole file
is read and its first rows are drawn; those can be sorted and filtered sooner.
The peer is a plain HTML table, of only a tenth of the rows; the peer for writing is `osmosis score` without
--html. It needs Playwright and a `chromium` on PATH.
"""

from __future__ import annotations

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, sync_playwright

ROWS, RUNS, TARGET_SECONDS = 100_000, 3, 2.0
FLAGS = "gpu quic background-networking component-update sync"
REWARD = """\
from osmosis_kit import Score


def ending(solution_str, ground_truth, extra_info=None, **kwargs):
    last = solution_str.rpartition("A: ")[2]
    return Score(last == ground_truth, reason=f"read {last[:20]}", metrics={"lines": solution_str.count("\\n") + 1})
"""


def write_inputs(source: Path, folder: Path) -> None:
    rows, choose = [json.loads(line) for line in source.read_text().splitlines()], random.Random(0).choice
    (folder / "reward.py").write_text(REWARD)
    with open(folder / "rows.jsonl", "w") as data, open(folder / "plain.html", "w") as plain:
        plain.write("<!doctype html><meta charset=utf-8><table>")
        for number in range(1, ROWS + 1):
            row = {**choose(rows), "id": f"row-{number}"}
            row["solution_str"] = f"Attempt {number}. {row['solution_str']}"
            data.write(json.dumps(row) + "\n")
            if number <= ROWS // 10:
                plain.write("<tr>" + "".join(f"<td>{escape(str(value))}" for value in row.values()))


def score(folder: Path, *options: str) -> tuple[float, float]:
    """Seconds, and the peak memory in MB."""
    command = [sys.executable, "-m", "osmosis_kit", "score", "reward.py:ending", "rows.jsonl", *options]
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def timed(page: Page, action: Callable[[], Any], ready: str = '#rows[aria-busy="false"]') -> float:
    started = time.perf_counter()
    action()
    page.wait_for_selector(ready, state="attached")
    page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
    return time.perf_counter() - started


def opening(browser: Any, path: Path, until: str = "load", **options: str) -> float:
    with browser.new_context() as context:
        page = context.new_page()
        return timed(page, lambda: page.goto(path.as_uri(), wait_until=until, timeout=100_000), **options)


def reach_the_last_row(page: Page) -> None:
    heading = page.locator("#head button").first
    heading.click()
    steps = {
        "sort by a number": heading.click,
        "search every text": lambda: page.fill("#search", f"attempt {ROWS}."),
    }
    for name, step in steps.items():
        seconds = timed(page, step)
        assert page.text_content(".line td") == str(ROWS)
        print(f"{name:<20}{seconds:6.2f} s")


def write_report(data: Path, folder: Path) -> Path:
    write_inputs(data / "gsm8k.jsonl", folder)
    (plain_seconds, plain_mb), (seconds, mb) = score(folder), score(folder, "--html", "report.html")
    sizes = [(folder / name).stat().st_size / 1e6 for name in ("rows.jsonl", "report.html")]
    print(f"{ROWS:,} rows: {sizes[0]:.0f} MB of data, {sizes[1]:.0f} MB of report")
    ratios = f"{seconds / plain_seconds:.2f}x and {mb / plain_mb:.2f}x `score` alone"
    print(f"{'score --html':<20}{seconds:6.2f} s and {mb:.0f} MB: {ratios}")
    return folder / "report.html"


def main(data: Path, folder: Path) -> bool:
    report = write_report(data, folder)
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in FLAGS.split())]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        peer = opening(browser, folder / "plain.html", ready="td")
        for name, until in (("first rows", "commit"), ("open", "load")):
            times = [opening(browser, report, until) for _ in range(RUNS)]
            ours = statistics.median(times)
            print(f"{name:<20}{ours:6.2f} s (slowest {max(times):.2f}): {ours / peer:.2f}x the plain table")
        page = browser.new_page()
        timed(page, lambda: page.goto(report.as_uri()))
        reach_the_last_row(page)
    print(f"The target, to open within {TARGET_SECONDS:g} s, is {'met' if ours < TARGET_SECONDS else 'missed'}.")
    return ours < TARGET_SECONDS


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(sys.argv[1]), Path(scratch)) else 1)
