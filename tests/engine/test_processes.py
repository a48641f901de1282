"""Who starts whom, and who dies with whom."""

import os
import signal
import socket
import subprocess
import sys
import textwrap
import threading
import time

import psutil
import pytest

from osmosis_kit import sandbox
from osmosis_kit.engine import Confinement, Host, Limits
from osmosis_kit.engine.spec import usable_cpus
from osmosis_kit.errors import ConfigError, LoadError, OsmosisError
from tests.engine.support import eventually, gone, outcomes, rows

PRELUDE = "import os, signal, subprocess, threading, time"
COUNT_IMPORTS = PRELUDE + "\nwith open('imports', 'a') as log: log.write('.')"
DIE_ON_X = "if solution_str == 'x': os._exit(1)\nreturn 1.0"
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs a subreaper")


def script(repo, text):
    path = repo.write("train.py", "from osmosis_kit import open_reward\n" + textwrap.dedent(text))
    return subprocess.Popen([sys.executable, path], cwd=repo.path, stdout=subprocess.PIPE, text=True)


def test_replacements_do_not_import_again(pool, repo):
    assert outcomes(pool(DIE_ON_X, prelude=COUNT_IMPORTS).score(rows(*"x1x1x"))) == ["crash", 1, "crash", 1, "crash"]
    assert (repo.path / "imports").read_text() == "."


def test_a_module_with_a_thread_is_imported_by_each_worker(pool):
    prelude = PRELUDE + "\nhelper = threading.Thread(target=time.sleep, args=(99,), daemon=True)\nhelper.start()"
    reward = pool("if solution_str == 'x': os._exit(1)\nreturn helper.is_alive()", prelude=prelude)
    assert outcomes(reward.score(rows(*"1x1x1"))) == [1, "crash", 1, "crash", 1]


def test_workers_do_not_share_the_position_of_a_file_opened_at_import(pool):
    body = "FILE.seek(0)\ntime.sleep(0.01)\nreturn FILE.read(4) == b'from'"
    reward = pool(body, prelude=PRELUDE + "\nFILE = open(__file__, 'rb', buffering=0)")
    assert outcomes(reward.score(rows(*range(60)))) == [1.0] * 60


def test_rows_fail_when_no_worker_can_be_started_again(pool, repo):
    prelude = PRELUDE + "\nassert not os.path.exists('broken')\nFILE = open(__file__)"
    reward = pool(DIE_ON_X, prelude=prelude, workers=1)
    repo.write("broken", "")
    results = reward.score(rows("x", "1"))
    assert "no worker could be started" in results[1].error.message
    (repo.path / "broken").unlink()
    assert outcomes(reward.score(rows("1"))) == [1.0]


@pytest.mark.parametrize(
    ("prelude", "message", "line"),
    [
        ("import missing_package", "ModuleNotFoundError: No module named 'missing_package'", 2),
        ("import time\ntime.sleep(99)", "no result after 1 s", 3),
        ("import ctypes\nctypes.string_at(0)", "SIGSEGV", 3),
        ("raise SystemExit(4)", "exit(4)", 2),
        ("def (", "SyntaxError", 2),
    ],
)
def test_a_failed_import_names_its_line(pool, prelude, message, line):
    with pytest.raises(LoadError) as caught:
        pool("return 1.0", prelude=prelude, import_timeout=1)
    assert message in caught.value.message
    assert (caught.value.path, caught.value.line) == ("reward_fn/reward.py", line)


@linux
@pytest.mark.parametrize("new_session", [False, True])
def test_a_workers_children_die_with_it(pool, repo, new_session):
    body = f"""
        child = subprocess.Popen(["sleep", "99"], start_new_session={new_session})
        with open("pid", "w") as file: file.write(str(child.pid))
        os._exit(1)
    """
    assert outcomes(pool(body, prelude=PRELUDE).score(rows(1))) == ["crash"]
    eventually(lambda: gone((repo.path / "pid").read_text()))


@linux
def test_everything_dies_with_a_killed_parent(repo):
    body = """
        subprocess.Popen(["sleep", "99"], start_new_session=True)
        with open("started", "w") as file: file.write(os.environ["OSMOSIS_RUN_DIR"])
        9 ** 9 ** 9
    """
    repo.reward("stuck", body, prelude=PRELUDE)
    parent = script(repo, "open_reward('stuck', timeout=99).score([{'solution_str': '', 'ground_truth': ''}])")
    with parent:
        scratch = eventually(lambda: (repo.path / "started").exists() and (repo.path / "started").read_text())
        family = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert len(family) == 4
    eventually(lambda: all(gone(process.pid) for process in family) and not os.path.exists(scratch))


def test_workers_outlive_the_thread_that_opened_them(pool):
    opened = []
    thread = threading.Thread(target=lambda: opened.append(pool("return os.getpid()", prelude=PRELUDE, workers=1)))
    thread.start()
    thread.join()
    first = opened[0].score(rows(1))
    time.sleep(0.3)
    assert opened[0].score(rows(1)) == first


def test_a_suspended_job_gets_no_timeout(repo):
    body = "open('started', 'w').close()\nwhile not os.path.exists('go'): time.sleep(0.01)\nreturn 1.0"
    repo.reward("waits", body, prelude=PRELUDE)
    text = "print(open_reward('waits', timeout=2).score([{'solution_str': '', 'ground_truth': ''}]))"
    with script(repo, text) as parent:
        eventually((repo.path / "started").exists)
        parent.send_signal(signal.SIGSTOP)
        time.sleep(2.5)
        parent.send_signal(signal.SIGCONT)
        time.sleep(0.2)
        repo.write("go", "")
        assert parent.stdout.read() == "[Result(score=1.0)]\n"


def test_it_works_in_a_daemon_process_and_after_a_fork_with_no_main_guard(repo):
    repo.reward("one", "return 1.0")
    text = """
        import multiprocessing
        ROWS = [{"solution_str": "", "ground_truth": ""}]
        shared = open_reward("one")
        def work():
            print(open_reward("one").score(ROWS)[0].score, shared.score(ROWS)[0].score, flush=True)
        child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
        child.start()
        child.join()
        print(shared.score(ROWS)[0].score)
    """
    with script(repo, text) as parent:
        assert parent.stdout.read() == "1.0 1.0\n1.0\n"


def test_closing_ends_the_workers_and_the_calls_that_wait(pool):
    reward = pool("time.sleep(float(solution_str))\nreturn os.getpid()", prelude=PRELUDE, workers=1)
    pid = reward.score(rows(0))[0].score
    waiting = reward.submit(rows(99))
    reward.close()
    assert isinstance(waiting.exception(), OsmosisError)
    eventually(lambda: gone(pid))
    with pytest.raises(OsmosisError, match="closed"):
        reward.score(rows(0))


def test_a_reward_may_use_an_alarm(pool):
    body = """
        signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        try: time.sleep(99)
        except ZeroDivisionError: return 1.0
    """
    assert outcomes(pool(body, prelude=PRELUDE).score(rows(1))) == [1.0]


@pytest.mark.skipif(bool(sandbox.unavailable()), reason="no sandbox here")
def test_a_confined_worker_has_no_network_and_writes_only_to_scratch(pool, tmp_path):
    body = """
        if solution_str == "connect": socket.create_connection(("127.0.0.1", kwargs["port"]))
        if solution_str == "write": open(kwargs["path"], "w")
        if solution_str == "hang": time.sleep(99)
        with tempfile.TemporaryFile(): return 1.0
    """
    reward = pool(body, prelude="import socket, tempfile, time", host=Host(confine=Confinement()), timeout=1)
    with socket.create_server(("127.0.0.1", 0)) as server:
        batch = rows("connect", "write", "hang", "scratch", port=server.getsockname()[1], path=str(tmp_path / "out"))
        assert outcomes(reward.score(batch)) == ["exception", "exception", "timeout", 1.0]
    assert not (tmp_path / "out").exists()


def test_given_packages_win_over_the_interpreters_own(pool, tmp_path):
    (tmp_path / "psutil.py").write_text("VALUE = 7")
    reward = pool("return psutil.VALUE", prelude="import psutil", host=Host(packages=str(tmp_path)))
    assert outcomes(reward.score(rows(1))) == [7.0]


@pytest.mark.parametrize(
    ("files", "limited"),
    [
        ({"jobs/cpu.max": "50000 100000", "jobs/one/cpu.max": "max 100000"}, True),
        ({"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, False),
    ],
)
def test_the_default_worker_count_respects_a_cgroup(repo, files, limited):
    for name, text in files.items():
        repo.write(name, text)
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    assert usable_cpus(repo.path, repo.write("cgroup", "0::/jobs/one")) == (1 if limited else allowed)


@pytest.mark.parametrize("limit", [{"workers": 0}, {"timeout": -1}, {"timeout": float("nan")}, {"memory_mb": "big"}])
def test_a_senseless_limit_is_refused(limit):
    with pytest.raises(ConfigError):
        Limits(**limit)


def test_a_caller_may_have_many_files_open(repo):
    repo.reward("one", "return 1.0")
    text = """
        import os, resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (2000, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        held = [os.dup(1) for _ in range(1100)]
        print(open_reward("one").score([{"solution_str": "", "ground_truth": ""}]))
    """
    with script(repo, text) as parent:
        assert parent.stdout.read() == "[Result(score=1.0)]\n"
