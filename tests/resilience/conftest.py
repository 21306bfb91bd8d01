import sys
from contextlib import ExitStack
from typing import NamedTuple

import pytest

from tests.resilience.history import clean_answers, write_history
from tests.support.client import Client


class History(NamedTuple):
    root: object
    ids: list
    answers: list


def pytest_runtest_setup():
    if sys.platform != "linux":
        pytest.skip("These tests need Linux's /proc, inotify and resource limits.")


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    """A history that takes a worker and several commits to index, but is too small to be watched. Do not change it."""
    root = tmp_path_factory.mktemp("large")
    logs = write_history(root, sessions=60, turns=30)
    return History(root, [log.id for log in logs], clean_answers(root))


@pytest.fixture
def spawn(index):
    """Start a server on `index` and any roots. It does nothing until it is initialized."""
    with ExitStack() as stack:

        def start(*roots, index=index, **options):
            flags = [f"--root={root}" for root in roots] + [f"--index={index}"] * bool(index)
            return stack.enter_context(Client(*flags, "--verbose", **options))

        yield start
