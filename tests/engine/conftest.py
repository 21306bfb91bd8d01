import pytest

from tests.support.searching import Searching


@pytest.fixture
def start(root, index):
    """Start an engine, once the test has written its logs."""
    started = []

    def start():
        started.append(Searching(root, index))
        return started[-1]

    yield start
    for searching in started:
        searching.engine.close()
