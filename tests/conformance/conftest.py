"""The conformance suite knows only the wire. To check another server, give its command:

DSH_SEARCH_SERVER="node my-server.js" pytest tests/conformance
"""

from contextlib import AsyncExitStack

import pytest
import pytest_asyncio

pytest.register_assert_rewrite("tests.conformance.connection")

from tests.conformance.connection import connection  # noqa: E402
from tests.conformance.history import write_history  # noqa: E402


def pytest_itemcollected(item):
    """A module's tests share one event loop, so that they can share a server."""
    item.add_marker(pytest.mark.asyncio(loop_scope="module"), append=False)


@pytest.fixture(scope="module")
def shared_root(tmp_path_factory):
    return tmp_path_factory.mktemp("sessions")


@pytest.fixture(scope="module")
def history(shared_root):
    """What `server` serves. A module may override it."""
    write_history(shared_root)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def server(history, shared_root, tmp_path_factory):
    """One server for all of a module's tests that change nothing."""
    async with connection("--root", shared_root, "--index", tmp_path_factory.mktemp("cache") / "index") as server:
        yield server


@pytest_asyncio.fixture(loop_scope="module")
async def connect(root, index):
    """Start a server of the test's own, once it has written its logs."""
    async with AsyncExitStack() as stack:

        def start(*arguments, **initialize):
            return stack.enter_async_context(connection("--root", root, "--index", index, *arguments, **initialize))

        yield start
