import pytest

from osmosis_kit.platform import connect
from tests.platform.rewards import imports_only
from tests.server.serving import serving

# Scores the number that it is given. Given "wait", it first waits for a file named go in its home folder.
ECHO = """
while solution_str == "wait" and not os.path.exists(os.path.expanduser("~/go")):
    time.sleep(0.01)
if solution_str == "skip":
    raise Skip("not mine")
return Score(float(1 if solution_str == "wait" else solution_str) * kwargs.get("scale", 1), reason=kwargs.get("say"))
"""
RANK = """
from osmosis_kit import osmosis_group_reward
@osmosis_group_reward
def size(solutions: list[str], ground_truth: str, extra_info=None, **kwargs):
    return [float(len(solutions))] * len(solutions)
"""


@pytest.fixture
def published(repo):
    """The commit of the project demo, with the rewards `echo` and `size`."""
    repo.reward("echo", ECHO, prelude="import os, time")
    repo.write("reward_fn/size.py", RANK)
    commit = repo.commit()
    with imports_only(), connect() as platform:
        platform.sync(repo.path, "demo")
        yield commit


@pytest.fixture
def server(published):
    with serving() as running:
        yield running
