"""Waits for the engine, with a progress bar on stderr if that takes a while."""

import sys
from concurrent.futures import Future, wait
from typing import TypeVar

import click

from dsh_search_server.engine import Listener, Progress

T = TypeVar("T")


class Waiter(Listener):
    _progress: Progress | None = None

    def progress(self, progress: Progress | None) -> None:
        self._progress = progress

    def result(self, future: Future[T]) -> T:
        while not wait([future], 0.2).done:
            if (progress := self._progress) and sys.stderr.isatty():
                self._draw(future, progress.total)
        return future.result()

    def _draw(self, future: Future[T], total: int) -> None:
        with click.progressbar(length=total, label="Indexing sessions", file=sys.stderr, show_pos=True) as bar:
            while not future.done() and (progress := self._progress):
                bar.update(progress.done - bar.pos)
                wait([future], 0.1)
            bar.update(total - bar.pos)
