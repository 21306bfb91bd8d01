"""The standard busy condition: three logs that grow ten times a second, and a live session pushed as often."""

import time
from itertools import cycle
from pathlib import Path

from benchmarks.client import Server
from benchmarks.corpus import converse
from benchmarks.logs import Recording
from benchmarks.writer import Writer

_LOGS, _TIMES_A_SECOND = 3, 10


class Agents:
    """They take turns, evenly spaced, and only within `work`, so that no thread of ours disturbs a measurement."""

    def __init__(self, server: Server, root: Path, seed: int) -> None:
        self._server, self._root, self._writer = server, root, Writer(f"{seed} agents")
        now = int(time.time() * 1000)
        logged = [Recording(f"growing-{number}", created=now) for number in range(_LOGS)]
        self._live = Recording("pushed", created=now)
        for recording in (*logged, self._live):
            converse(recording, self._writer, turns=10)
        for recording in logged:
            recording.save(root)
        server.ask("session/open", sessionId=self._live.id, header=self._live.header, events=self._live.take())
        server.ask("session/reconcile")
        self._turns, self._due = cycle([*logged, self._live]), 0.0

    def work(self, seconds: float) -> None:
        """Take the turns that have come due, and those of the next so many seconds."""
        end = time.monotonic() + seconds
        self._due = self._due or time.monotonic()
        while self._due <= end:
            time.sleep(max(0, self._due - time.monotonic()))
            self._add_message(next(self._turns))
            self._due += 1 / _TIMES_A_SECOND / (_LOGS + 1)
        time.sleep(max(0, end - time.monotonic()))

    def rest(self, seconds: float) -> None:
        time.sleep(seconds)
        self._due = 0.0

    def _add_message(self, recording: Recording) -> None:
        (recording.answer if recording.is_mid_turn else recording.prompt)(self._writer.speech(2))
        if recording is self._live:
            self._server.drain()  # Only the push before: a search may have to wait for this one.
            self._server.send("session/append", sessionId=recording.id, events=recording.take())
        else:
            recording.save(self._root)
