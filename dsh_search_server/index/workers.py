"""Reads many logs on the other cores while this process writes."""

import os
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from itertools import cycle

from dsh_search_server.index.batches import Batch, Reading, read_logs
from dsh_search_server.index.child import Child

# Below this, starting a process costs more than it saves.
_WORTH_A_PROCESS = 3 << 20
# Reading costs about as much as writing, and there is one writer.
_MOST_WORKERS = 2


def read_in_parallel(readings: Sequence[Reading]) -> Generator[Batch, None, None]:
    """Yield what `read_logs` would, in the same order."""
    # A log with a checkpoint has nearly always just grown a little.
    if sum(reading.source.size for reading in readings if not reading.checkpoint) < _WORTH_A_PROCESS:
        yield from read_logs(readings)
        return
    count = min(len(readings), _MOST_WORKERS, os.cpu_count() or 1)
    with ExitStack() as stack:
        workers = [stack.enter_context(closing(Child(read_logs, readings[n::count]))) for n in range(count)]
        for _, worker in zip(readings, cycle(workers), strict=False):
            while not (batch := worker.receive()).is_last:
                yield batch
            yield batch
