import contextlib

import pytest

from osmosis_kit.engine import Limits, Pool, Target


@pytest.fixture
def pool(repo):
    """Opens a reward with this body. Keywords are limits, or else those of `Repository.reward` and `Pool`."""
    with contextlib.ExitStack() as stack:

        def open_pool(body, *, prelude="", decorator="osmosis_reward", host=None, params=None, **limits):
            repo.reward("reward", body, prelude=prelude, decorator=decorator)
            target = Target("reward", repo.path, "reward_fn/reward.py")
            return stack.enter_context(Pool(target, Limits(**{"workers": 2, **limits}), host, params))

        yield open_pool
