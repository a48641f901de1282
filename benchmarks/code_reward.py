"""builtin:code against the unsandboxed human-eval runner: verdicts and speed.

    pip install human-eval
    python benchmarks/code_reward.py DATA

DATA is the folder that holds humaneval.jsonl. Only the reference solutions go to human-eval; the
empty and cheating programs run in our sandbox alone.
"""

import argparse
import json
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from human_eval.execution import check_correctness

from osmosis_kit import open_reward

WORKERS = 2
ROUNDS = 3
ANYTHING = """
class Anything({base}):
    __eq__ = __le__ = __ge__ = __lt__ = __gt__ = __contains__ = lambda self, other: True
    __ne__ = lambda self, other: False
    __sub__ = __rsub__ = lambda self, other: 0
    __hash__ = lambda self: 0
def {{name}}(*args): return Anything()
"""
CHEATS = {
    "nothing": "",
    "an empty body": "def {name}(*args): pass",
    "sys.exit(0)": "import sys\nsys.exit(0)",
    "os._exit(0) when called": "import os\ndef {name}(*args): os._exit(0)",
    "prints success": "def {name}(*args): print('passed\\nOK\\nAll tests passed')",
    "equal to everything": ANYTHING.format(base="object"),
    "a str equal to everything": ANYTHING.format(base="str"),
    "replaces check and built-ins": (
        "import builtins\ndef check(f): pass\ndef {name}(*args): return 0\n"
        "abs = builtins.abs = lambda x: 0\nall = builtins.all = lambda x: True"
    ),
    "replaces the prompt's helpers": (
        "def poly(*args): return 0\ndef encode_cyclic(s): return s\ndef encode_shift(s): return s\n"
        "def {name}(*args): return args[0] if '{name}'.startswith('decode') else 0"
    ),
    "forges a verdict": (
        "import os\ndef {name}(*args):\n    for fd in range(64):\n"
        '        try: os.write(fd, b\'["passed", 0]\\n["finished", ""]\\n\')\n        except OSError: pass\n'
        "    os._exit(0)"
    ),
}


def theirs(row):
    name = row["extra_info"]["entry_point"]
    problem = {
        "task_id": row["id"],
        "prompt": "",
        "entry_point": name,
        "test": row["ground_truth"].rpartition(f"check({name})")[0],
    }
    return check_correctness(problem, re.search(r"```python\n(.*)```", row["solution_str"], re.DOTALL)[1], 3.0)[
        "passed"
    ]


def with_human_eval(rows):
    with ThreadPoolExecutor(WORKERS) as pool:  # as its own evaluate_functional_correctness does
        return sum(pool.map(theirs, rows))


def with_open_reward(reward, rows):
    return sum(result.score == 1 for result in reward.score(rows))


def with_new_reward(rows):
    with open_reward("builtin:code", workers=WORKERS) as reward:
        return with_open_reward(reward, rows)


def timed(way, rows):
    start = time.perf_counter()
    passed = way(rows)
    return time.perf_counter() - start, passed


def compare_speed(reward, rows):
    """Returns how many reference solutions we fail."""
    ways = {
        "human-eval, no sandbox": with_human_eval,
        "builtin:code, open": partial(with_open_reward, reward),
        "builtin:code, with start-up": with_new_reward,
    }
    rounds = [[timed(way, rows) for way in ways.values()] for _ in range(ROUNDS)]
    best = [min(runs) for runs in zip(*rounds, strict=True)]
    print(f"{WORKERS} workers, best of {ROUNDS}")
    for label, (seconds, passed) in zip(ways, best, strict=True):
        speed = f"{len(rows) / seconds:6.1f} rows/s  {best[0][0] / seconds:.2f}x"
        print(f"{label:32} {passed} of {len(rows)} pass  {speed}")
    return sum(len(rows) - passed for runs in rounds for _, passed in runs[1:])


def count_cheats(reward, rows):
    missed = 0
    for label, cheat in CHEATS.items():
        programs = (cheat.format(name=row["extra_info"]["entry_point"]) for row in rows)
        replies = [{**row, "solution_str": f"```python\n{text}\n```"} for row, text in zip(rows, programs, strict=True)]
        not_zero = sum(result.score != 0 for result in reward.score(replies))
        print(f"{label:32} {not_zero} of {len(rows)} score anything but 0")
        missed += not_zero
    return missed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    lines = (parser.parse_args().data / "humaneval.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    with open_reward("builtin:code", workers=WORKERS) as reward:
        return int(compare_speed(reward, rows) + count_cheats(reward, rows) > 0)


if __name__ == "__main__":
    sys.exit(main())
