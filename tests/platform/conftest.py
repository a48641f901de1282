import pytest

from osmosis_kit.platform import connect
from tests.platform.rewards import imports_only
from tests.server.serving import serving


@pytest.fixture
def platform():
    with connect() as embedded:
        yield embedded


@pytest.fixture(params=["embedded", "remote"])
def either(request):
    """Each platform in turn."""
    if request.param == "embedded":
        yield request.getfixturevalue("platform")
    else:
        with serving() as server:
            yield server.platform


@pytest.fixture
def unprobed():
    with imports_only():
        yield
