"""A pytest-lsp client for the session methods. Every reply that any test receives has its shape checked."""

import asyncio
import inspect
import os
import shlex
import uuid
from contextlib import asynccontextmanager, contextmanager, suppress

import msgspec
import pytest
from lsprotocol import types
from lsprotocol.converters import get_converter
from pygls.exceptions import JsonRpcException
from pytest_lsp import ClientServerConfig, LanguageClient
from pytest_lsp.client import register_lsp_features

from tests.conformance.shapes import ERROR_CODES, RESULTS
from tests.support.client import SERVER, TIMEOUT

COMMAND = shlex.split(os.environ.get("DSH_SEARCH_SERVER", "")) or SERVER


class Connection(LanguageClient):
    def __init__(self):
        super().__init__(converter_factory=get_converter)  # The default one turns objects into named tuples.
        register_lsp_features(self)
        self.offers, self.changes = None, []
        self.feature("session/indexChanged")(lambda params: self.changes.append(params))

    def send(self, method, params, id=None):
        """Send `session/<method>` at once, and return a task for its result."""
        reply = self.protocol.send_request(f"session/{method}", params, msg_id=id)

        async def checked():
            result = await asyncio.wait_for(asyncio.wrap_future(reply), TIMEOUT)
            msgspec.convert(result, RESULTS[method])
            return result

        return asyncio.create_task(checked())

    def ask(self, method, /, **params):
        return self.send(method, params)

    def send_and_cancel(self, method, /, **params):
        reply = self.send(method, params, id := str(uuid.uuid4()))
        self.cancel_request(types.CancelParams(id))
        return reply

    def search(self, query, **params):
        return self.ask("search", query=query, **params)

    def search_in(self, session_id, query, **params):
        return self.ask("searchIn", sessionId=session_id, query=query, **params)

    def read(self, session_id, seq, **params):
        return self.ask("read", sessionId=session_id, seq=seq, **params)

    def open(self, log, events=None):
        """Open with the header, and by default with every event."""
        return self.ask("open", sessionId=log.id, header=log.header, events=log.events if events is None else events)

    def append(self, log, *seqs):
        return self.ask("append", sessionId=log.id, events=[log.events[seq] for seq in seqs])

    async def ids(self, query, **params):
        return ids_of(await self.search(query, **params))

    async def hits(self, session_id, query, **params):
        return (await self.search_in(session_id, query, **params))["items"]

    async def seqs(self, session_id, query, **params):
        """By default in seq order."""
        return [hit["seq"] for hit in await self.hits(session_id, query, **{"order": "oldest", **params})]

    async def sessions(self, **session_filter):
        page = await self.ask("list", sessionFilter=session_filter, limit=100)
        return {session["id"]: session for session in page["items"]}

    async def counts(self):
        """Wait for the pass under way, and return those of its counts that are not zero."""
        await self.ask("list")
        return nonzero((await self.ask("status"))["lastReconcile"])

    async def end(self):
        try:
            if self.offers and not self.stopped:
                await asyncio.wait_for(self.shutdown_session(), TIMEOUT)
        finally:
            with suppress(ProcessLookupError):
                self._server.kill()
            await self.stop()


@asynccontextmanager
async def connection(*arguments, options=None, **capabilities):
    server = await ClientServerConfig([*COMMAND, *map(str, arguments)], Connection).start()
    try:
        params = types.InitializeParams(types.ClientCapabilities(**capabilities), initialization_options=options)
        server.offers = (await asyncio.wait_for(server.initialize_session(params), TIMEOUT)).capabilities
        yield server
    finally:
        await server.end()


@contextmanager
def refused(name, saying=""):
    with pytest.raises(JsonRpcException) as caught:
        yield
    error = caught.value
    assert (error.code, error.data["code"]) == (ERROR_CODES[name], f"SESSION_QUERY_{name}")
    assert error.message and saying in error.message


async def eventually(ask, holds=bool):
    """Ask until the answer holds. The timeout is for hangs, not a measure of speed."""
    async with asyncio.timeout(TIMEOUT):
        while not holds(await answer if inspect.isawaitable(answer := ask()) else answer):
            await asyncio.sleep(0.02)


def ids_of(page):
    return [item["session"]["id"] for item in page["items"]]


def marked(text, highlights):
    """For text in which every encoding counts alike."""
    return [text[span["start"] : span["end"]] for span in highlights]


def nonzero(counts):
    return {name: count for name, count in counts.items() if count}
