"""Reads many logs on the other cores while this process writes."""

import os
from collections.abc import Generator, Sequence
from itertools import cycle

from dsh_search_server.storage.rows import Batch
from dsh_search_server.sync.batches import Reading, read_logs
from dsh_search_server.sync.child import Child

# Below this, starting a process costs more than it saves.
_WORTH_A_PROCESS = 3 << 20
# Reading costs between two and three times as much as writing, and there is one writer.
_MOST_WORKERS = 3


class Workers:
    def __init__(self) -> None:
        self._children: list[Child[Batch]] = []
        self._is_stopped = False

    def read(self, readings: Sequence[Reading]) -> Generator[Batch, None, None]:
        """Yield what `read_logs` would, in the same order."""
        # A log with a checkpoint has nearly always just grown a little.
        if self._is_stopped or sum(r.source.size for r in readings if not r.checkpoint) < _WORTH_A_PROCESS:
            yield from read_logs(readings)
            return
        count = min(len(readings), _MOST_WORKERS, os.cpu_count() or 1)
        try:
            self._children.extend(Child(read_logs, readings[first::count]) for first in range(count))
            for _, child in zip(readings, cycle(self._children), strict=False):
                while not (batch := child.receive()).is_last:
                    yield batch
                yield batch
        finally:
            while self._children:
                self._children.pop().close()

    def stop(self) -> None:
        """End the workers and start no more. From another thread, this also ends a wait for them."""
        self._is_stopped = True
        for child in list(self._children):
            child.kill()
