import logging
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import requests

from osmosis_kit.errors import NotFound
from osmosis_kit.platform import connect
from osmosis_kit.trainers import trl_reward, verl_reward

CALL = {"prompts": ["?"], "completions": ["4"], "ground_truth": ["4"]}


def sync(repo, score):
    repo.reward("level", f"return {score} * (solution_str.strip() == ground_truth)")
    commit = repo.commit()
    with connect() as platform:
        platform.sync(repo.path, "team")
        assert platform.status("team")["commit"] == commit
    return commit


@contextmanager
def serving(port):
    with subprocess.Popen([sys.executable, "-m", "osmosis_kit", "serve", "--port", str(port)]) as server:
        try:
            while server.poll() is None:
                try:
                    requests.get(f"http://127.0.0.1:{port}/health")
                    break
                except requests.ConnectionError:
                    time.sleep(0.05)
            yield server
        finally:
            server.terminate()


def test_a_run_keeps_its_commit_through_a_sync_and_a_restart(repo, caplog):
    first = sync(repo, 0.25)
    with connect() as platform:
        token = platform.create_token(scope="score", project="team")["token"]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    login = {"url": f"http://127.0.0.1:{port}", "token": token}
    with serving(port), caplog.at_level(logging.INFO):
        embedded, remote = trl_reward("team/level"), verl_reward("team/level", **login)
        with pytest.raises(NotFound, match="Did you mean level"):
            trl_reward("team/leval", **login)
        sync(repo, 0.75)
        assert embedded(**CALL) == [remote("sums", "4", "4")["score"]] == [0.25]
    with ThreadPoolExecutor(8) as threads:
        waiting = [threads.submit(remote, "sums", "4", "4") for _ in range(8)]
        with serving(port):
            assert [call.result()["score"] for call in waiting] == [0.25] * 8
            assert trl_reward("team/level", **login)(**CALL) == [0.75]
    assert f"team/level is commit {first}" in caplog.text and token not in caplog.text + repr(remote)
