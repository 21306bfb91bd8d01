"""What the server says unasked: progress, `session/indexChanged`, and warnings."""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable
from contextlib import suppress

from lsprotocol import types as lsp
from pygls.protocol import JsonRPCProtocol

from dsh_search_server.engine import Listener, Progress
from dsh_search_server.server.methods import INDEX_CHANGED

_PAUSE = 0.1


class Notices(Listener, logging.Handler):
    """Called on the engine's threads; speaks on the event loop."""

    def __init__(self, protocol: JsonRPCProtocol, shows_progress: bool) -> None:
        logging.Handler.__init__(self, logging.WARNING)
        self._protocol, self._shows_progress = protocol, shows_progress
        self._loop = asyncio.get_running_loop()
        self._progress: Progress | None = None
        self._reporter: asyncio.Task[None] | None = None
        self._change_is_pending = False
        self._last_change = -_PAUSE

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING:
            params = {"type": lsp.MessageType.Warning.value, "message": record.getMessage()}
            self._soon(lambda: self._protocol.notify(lsp.WINDOW_SHOW_MESSAGE, params))

    def changed(self) -> None:
        if not self._change_is_pending:
            self._change_is_pending = True
            self._soon(self._announce_change)

    def progress(self, progress: Progress | None) -> None:
        starts, self._progress = progress and not self._progress, progress
        if starts and self._shows_progress:
            self._soon(self._start_reporting)

    def _soon(self, action: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(action)

    def _announce_change(self) -> None:
        if (pause := self._last_change + _PAUSE - time.monotonic()) > 0:
            self._loop.call_later(pause, self._announce_change)
        else:
            self._change_is_pending, self._last_change = False, time.monotonic()
            self._protocol.notify(INDEX_CHANGED, {})  # A pygls client fails on a notification without params.

    def _start_reporting(self) -> None:
        if not self._reporter or self._reporter.done():
            self._reporter = self._loop.create_task(self._report())

    async def _report(self) -> None:
        token = str(uuid.uuid4())

        def send(**value: object) -> None:
            self._protocol.notify(lsp.PROGRESS, {"token": token, "value": value})

        if await self._protocol.send_request_async(lsp.WINDOW_WORK_DONE_PROGRESS_CREATE, {"token": token}):
            send(kind="begin", title="Indexing dsh sessions", percentage=0)
            percentage = 0
            while progress := self._progress:
                percentage = max(percentage, 100 * progress.done // max(1, progress.total))
                send(kind="report", message=f"{progress.done} of {progress.total}", percentage=percentage)
                await asyncio.sleep(_PAUSE)
            send(kind="end")
