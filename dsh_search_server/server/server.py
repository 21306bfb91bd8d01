"""The server's life: `initialize`, the session methods, and every way of ending."""

import asyncio
import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, BinaryIO, get_args

import cattrs
from lsprotocol import types as lsp
from pygls.server import JsonRPCServer

from dsh_search_server import __version__, wire
from dsh_search_server.documents.extraction import field, items
from dsh_search_server.engine import Engine
from dsh_search_server.errors import SearchError
from dsh_search_server.model import SearchParams, SearchResult
from dsh_search_server.server.framing import FramingError, read_messages, write_message
from dsh_search_server.server.methods import METHODS, PROTOCOL_VERSION, InitializeParams, Method
from dsh_search_server.server.notices import Notices
from dsh_search_server.server.protocol import StrictProtocol

log = logging.getLogger(__name__)

# From being told to end until ending whatever is under way, such as a write to a client that does not read.
_GRACE = 2.0
# Each loads something that would hold up the first keystroke to need it: the sessions and words, the tables of
# phrases, and the libraries for typos and for Chinese.
_WARM_UP_QUERIES = ("start", '"is not"', "strating", "開始 ✅")
_WARM_UP_PAUSE = 0.05


class SearchServer(JsonRPCServer):
    protocol: StrictProtocol

    def __init__(self, roots: list[str] | None, index: str | None) -> None:
        super().__init__(StrictProtocol, cattrs.Converter)
        self._roots, self._index = roots, index
        self._engine: Engine | None = None
        self._encoding: wire.Encoding = "utf-16"
        self._has_searched = False
        self._warming: asyncio.Task[None] | None = None
        self._client: Callable[[], bool] = lambda: True
        self._loop = asyncio.new_event_loop()
        self._ended: asyncio.Future[int] = self._loop.create_future()
        self.feature(lsp.INITIALIZE)(lambda params: self._initialize(wire.structure(params, InitializeParams)))
        self.feature(lsp.SHUTDOWN)(lambda _: self._shut_down())
        self.feature(lsp.EXIT)(lambda _: self._end(0 if self.protocol.state == "shut down" else 1))
        for name, method in METHODS.items():
            self.feature(name)(self._handler(method))

    def serve(self, requests: BinaryIO, replies: BinaryIO, parent: int) -> int:
        """Return the exit status."""
        self.protocol.set_writer(_Replies(replies, lambda: self._end(1)))
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda number, _: self._end(128 + number))
        threading.Thread(target=self._read, args=(requests,), name="stdin", daemon=True).start()
        threading.Thread(target=self._watch_parent, args=(parent,), name="parent", daemon=True).start()
        status = self._loop.run_until_complete(self._run())
        if self._engine:
            self._engine.close()
        return status

    async def _run(self) -> int:
        status = await self._ended
        self.protocol.cancel_all()
        for _ in range(20):  # Let the last replies go out.
            if not self.protocol.is_idle:
                await asyncio.sleep(0.01)
        return status

    def _read(self, requests: BinaryIO) -> None:
        try:
            for body in read_messages(requests):
                self._loop.call_soon_threadsafe(self.protocol.receive, body)
        except (FramingError, OSError) as error:
            log.error("Cannot read further requests: %s.", error)
            self._end(1)
        self._end(None)

    def _watch_parent(self, parent: int) -> None:
        """Our pipes can outlive the client, if it passed them on to another of its children."""
        while os.getppid() == parent and self._client():
            time.sleep(0.5)
        self._end(1)

    def _end(self, status: int | None) -> None:
        def end() -> None:
            if not self._ended.done():
                self._ended.set_result(int(self.protocol.state == "running") if status is None else status)

        self._loop.call_soon_threadsafe(end)
        threading.Timer(_GRACE, os._exit, (status or 0,)).start()

    def _initialize(self, params: InitializeParams) -> dict[str, Any]:
        options, capabilities = params.initialization_options, params.capabilities
        offered = items(capabilities, "general", "positionEncodings")
        self._encoding = next((name for name in offered if name in get_args(wire.Encoding)), "utf-16")
        notices = Notices(self.protocol, field(capabilities, "window", "workDoneProgress") is True)
        roots = self._roots if options.roots is None else options.roots
        for layer in ("storage", "sync"):  # Their warnings are for the user.
            logging.getLogger(f"dsh_search_server.{layer}").handlers = [notices]
        self._engine = Engine(roots, self._index if options.index is None else options.index, notices)
        self.protocol.state = "running"
        self._warming = self._loop.create_task(self._warm_up())
        if params.process_id and params.process_id > 0 and (params.process_id != os.getppid() or os.name == "nt"):
            self._client = _is_running(params.process_id)
        return {
            "capabilities": {
                "positionEncoding": self._encoding,
                "experimental": {"sessionSearch": {"version": PROTOCOL_VERSION}},
            },
            "serverInfo": {"name": "dsh-search-server", "version": __version__},
        }

    async def _warm_up(self) -> None:
        """Search while the client asks for nothing. A failure is left for its own first search to report."""
        assert self._engine
        for query in _WARM_UP_QUERIES:
            await asyncio.sleep(_WARM_UP_PAUSE)
            while not self.protocol.is_idle:
                await asyncio.sleep(_WARM_UP_PAUSE)
            # With no session on its page, a search looks at no log.
            params = wire.structure({"query": query, "sessionFilter": {"ids": []}}, SearchParams)
            with suppress(SearchError):
                wire.unstructure(await asyncio.wrap_future(self._engine.search(params)), self._encoding)
        gc.freeze()

    def _shut_down(self) -> None:
        self.protocol.state = "shut down"
        self.protocol.cancel_all()
        if self._warming:
            self._warming.cancel()

    def _handler(self, method: Method) -> Callable[[Any], Awaitable[Any]]:
        async def handle(params: Any) -> Any:
            assert self._engine
            result = await asyncio.wrap_future(method.call(self._engine, wire.structure(params, method.params)))
            if not self._has_searched and isinstance(result, SearchResult):
                self._has_searched = True
                gc.freeze()  # The sessions and words that it has loaded would cost a keystroke 20 ms to walk.
            return wire.unstructure(result, self._encoding)

        return handle


class _Replies:
    def __init__(self, stream: BinaryIO, on_closed: Callable[[], None]) -> None:
        self._stream, self._on_closed = stream, on_closed

    def write(self, data: bytes) -> None:
        try:
            if not self._stream.closed:
                write_message(self._stream, data)
        except OSError:
            self.close()
            self._on_closed()

    def close(self) -> None:
        with suppress(OSError):
            self._stream.close()


def _is_running(pid: int) -> Callable[[], bool]:
    import psutil  # Late, since the client is nearly always our parent.

    try:
        process = psutil.Process(pid)
    except (psutil.Error, OverflowError):
        return lambda: True  # The client is in another container, where its id means something else.

    def is_running() -> bool:
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    return is_running
