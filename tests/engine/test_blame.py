"""A row that fails takes no other row with it."""

import os
import signal
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from osmosis_kit.engine import Host
from tests.engine.support import eventually, gone, outcomes, rows

PRELUDE = "import ctypes, os, re, signal, sys, time"
MISBEHAVE = """
    if solution_str == "spin":
        while True: pass
    if solution_str == "sleep": time.sleep(1000)
    if solution_str == "regex": re.match(r"(a+)+$", "a" * 60 + "!")
    if solution_str == "power": 9 ** 9 ** 9
    if solution_str == "flood":
        while True: print("x" * 1000); os.write(1, b"y" * 1000)
    if solution_str == "segfault": ctypes.string_at(0)
    if solution_str == "exit": sys.exit(0)
    if solution_str == "_exit": os._exit(0)
    if solution_str == "kill": os.kill(os.getpid(), signal.SIGKILL)
    if solution_str == "close": os.closerange(3, 200); os.abort()
    if solution_str == "memory": bytearray(2**30)
    if solution_str == "interrupt": raise KeyboardInterrupt
    if solution_str == "none": return None
    return float(solution_str)
"""
KINDS = {
    **dict.fromkeys(("spin", "sleep", "regex", "power", "flood"), "timeout"),
    **dict.fromkeys(("segfault", "exit", "_exit", "kill", "close"), "crash"),
    **dict.fromkeys(("none", "nan", "inf"), "invalid_score"),
    **dict.fromkeys(("interrupt", "text"), "exception"),
    "memory": "memory",
}


def test_each_fault_is_blamed_on_its_own_row(pool):
    reward = pool(MISBEHAVE, prelude=PRELUDE, timeout=0.3, memory_mb=200)
    solutions = [item for fault in KINDS for item in (*range(150), fault)] + [7]
    assert outcomes(reward.score(rows(*solutions))) == [KINDS.get(solution, solution) for solution in solutions]


def test_any_mixture_keeps_its_order(pool):
    reward = pool(MISBEHAVE, prelude=PRELUDE, memory_mb=200)

    @settings(max_examples=25)
    @given(
        st.lists(st.lists(st.integers(0, 99) | st.sampled_from(["_exit", "text", "memory"]), max_size=40), max_size=4)
    )
    def check(jobs):
        futures = [reward.submit(rows(*job)) for job in jobs]
        assert [outcomes(f.result()) for f in futures] == [[KINDS.get(s, s) for s in job] for job in jobs]

    check()


@pytest.mark.parametrize(("fault", "line"), [("regex", 8), ("sleep", 7), ("segfault", 12), ("text", 20)])
def test_an_error_names_the_users_line(pool, fault, line):
    error = pool(MISBEHAVE, prelude=PRELUDE, timeout=0.3).score(rows(fault))[0].error
    assert (error.path, error.line) == ("reward_fn/reward.py", line)
    if error.kind == "timeout":
        assert error.message == f"no result after 0.3 s, stuck at reward_fn/reward.py:{line} in reward"


def test_the_clock_starts_with_the_rows_own_call(pool):
    reward = pool("time.sleep(0.1)\nreturn 1.0", prelude="import time", timeout=1, workers=1)
    assert outcomes(reward.score(rows(*range(15)))) == [1.0] * 15


def test_a_reward_that_ignores_the_dump_signal_is_still_stopped(pool):
    reward = pool("signal.signal(signal.SIGUSR2, signal.SIG_IGN)\n" + "time.sleep(99)", prelude=PRELUDE, timeout=0.2)
    assert outcomes(reward.score(rows(1))) == ["timeout"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs CPU affinity")
def test_waiting_for_a_cpu_does_not_count(pool):
    body = """
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        end = time.process_time() + 0.15
        while time.process_time() < end: pass
        return 1.0
    """
    # Eight workers share one CPU, so each row takes 1.2 s by the wall.
    assert outcomes(pool(body, prelude=PRELUDE, timeout=0.6, workers=8).score(rows(*range(8)))) == [1.0] * 8


def test_output_stays_out_of_results_and_its_end_explains_an_error(pool, capfd):
    body = """
        print(solution_str * 5000, "last words", os.environ["MY_API_KEY"])
        if solution_str == "b": raise ValueError(os.environ["MY_API_KEY"])
        if solution_str == "c": os._exit(3)
        return 1.0
    """
    fine, raised, died = pool(body, prelude=PRELUDE, host=Host(extra_env={"MY_API_KEY": "sk-very-secret"})).score(
        rows(*"abc")
    )
    assert fine.to_dict() == {"score": 1.0}
    assert raised.error.message == "ValueError: [redacted]"
    assert raised.error.output == ("b" * 5000 + " last words [redacted]\n")[-2000:]
    assert died.error.output == ("c" * 5000 + " last words [redacted]\n")[-2000:]
    assert died.error.message == "the process exited with status 3"
    assert capfd.readouterr() == ("", "")


def test_memory_that_a_failed_row_kept_fails_no_later_row(pool):
    body = "while solution_str == 'hoard': KEPT.append(bytearray(2**20))\nreturn float(len(bytearray(2**25)) > 0)"
    reward = pool(body, prelude="KEPT = []", memory_mb=100, workers=1)
    assert outcomes(reward.score(rows("a", "hoard", "b", "c"))) == [1.0, "memory", 1.0, 1.0]


def test_a_worker_killed_while_idle_costs_no_row(pool):
    reward = pool("return os.getpid()", prelude=PRELUDE, workers=1)
    first = int(reward.score(rows(1))[0].score)
    os.kill(first, signal.SIGKILL)
    eventually(lambda: gone(first))
    assert reward.score(rows(1))[0].score not in (None, first)


def test_a_row_that_kills_the_template_fails_alone(pool):
    body = "if solution_str == 'x': os.kill(os.getppid(), signal.SIGKILL); time.sleep(99)\nreturn 1.0"
    assert outcomes(pool(body, prelude=PRELUDE, workers=1).score(rows(1, "x", 2))) == [1.0, "crash", 1.0]


def test_a_row_that_leaves_its_worker_unable_to_reply_fails_alone(pool):
    reward = pool("if solution_str == 'x': os.closerange(3, 200)\nreturn 1.0", prelude=PRELUDE, workers=1)
    reward.score(rows(*range(500)))  # so that the next rows share a batch
    assert outcomes(reward.score(rows(*"111x11"))) == [1.0, 1.0, 1.0, "crash", 1.0, 1.0]
