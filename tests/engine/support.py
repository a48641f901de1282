import time

import psutil


def rows(*solutions, **columns):
    return [{"solution_str": str(solution), "ground_truth": "1", **columns} for solution in solutions]


def outcomes(results):
    return [result.error.kind if result.error else result.score for result in results]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
