"""builtin:ifeval against the verdicts of IFEval's reference checker.

    python benchmarks/ifeval_reward.py DATA

DATA is the folder that holds ifeval.jsonl, whose labels are the reference's strict verdicts.
"""

import argparse
import json
import time
from pathlib import Path

from osmosis_kit.rewards import ifeval


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    with open(parser.parse_args().data / "ifeval.jsonl", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    start = time.process_time()
    scores = [ifeval(row["solution_str"], row["ground_truth"]) for row in rows]
    seconds = time.process_time() - start
    differing = [(row, score) for row, score in zip(rows, scores, strict=True) if score != row["label"]]
    agreeing = len(rows) - len(differing)
    print(f"{agreeing} of {len(rows)} agree with the reference ({agreeing / len(rows):.2%})")
    print(f"{len(rows) / seconds:,.0f} rows/s of CPU time")
    for row, score in differing:
        print(f"{row['id']}: the reference says {row['label']}; {score.reason}; {row['solution_str'][:40]!r}")


if __name__ == "__main__":
    main()
