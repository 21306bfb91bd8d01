"""A connection that reads: its main database is the overlay's memory, and the file is attached to it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import apsw
import numpy as np
from numpy.typing import NDArray

from dsh_search_server.storage.arrays import Integers as Integers
from dsh_search_server.storage.damage import Damage
from dsh_search_server.storage.file import BUSY_TIMEOUT_MS, FileIdentity, IndexFile
from dsh_search_server.storage.store import DISK, MEMORY

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_NONE = np.zeros(0, np.int64)


def schema_of(session: int) -> str:
    return MEMORY if session < 0 else DISK


def concatenate(arrays: Sequence[Integers]) -> Integers:
    return arrays[0] if len(arrays) == 1 else np.concatenate([_NONE, *arrays])


class Database:
    def __init__(self, stop_if_cancelled: Callable[[], None]) -> None:
        flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI
        self.connection = apsw.Connection(":memory:", flags=flags, statementcachesize=400)
        self.connection.set_busy_timeout(BUSY_TIMEOUT_MS)
        # Sorting must not spill live text into a temporary file.
        self.connection.pragma("temp_store", "memory")
        self.identity: FileIdentity | None = None
        self.stop_if_cancelled = stop_if_cancelled
        self._file: IndexFile | None = None
        self._second: Database | None = None

    def attach(self, file: IndexFile, identity: FileIdentity | None) -> None:
        """Follow the indexer to the file that it has now, or to none."""
        if identity == self.identity:
            return
        if DISK in self.connection.db_names():
            self.connection.execute(f"DETACH {DISK}")
        self._close_second()
        self.identity, self._file = None, file
        if identity and file.inode():
            file.open_for_reading(lambda uri: self.connection.execute(f"ATTACH ? AS {DISK}", (uri,)))
            self.connection.pragma("cache_size", -2048, schema=DISK)
            self.identity = identity

    def second(self) -> "Database":
        """Return a second connection to the file, for another thread. It is closed when this one leaves the file."""
        assert self._file
        self._second = self._second or Database(lambda: None)
        self._second.attach(self._file, self.identity)
        return self._second

    def close(self) -> None:
        self._close_second()
        self.connection.close(force=True)

    def _close_second(self) -> None:
        if second := self._second:
            self._second = None
            second.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """No read outlasts its request, or the write-ahead log could not be emptied."""
        self.connection.execute("BEGIN")
        try:
            yield
        finally:
            if self.connection.in_transaction:
                self.connection.execute("ROLLBACK")

    def integers(self, sql: str, values: Sequence[Any] = ()) -> Integers:
        """Read one row of `group_concat`s, which is several times faster than a row for each number."""
        [columns] = self.rows(sql, values)
        text = ",".join(filter(None, columns))
        try:
            # Told the count, numpy takes just the memory that it needs.
            return np.fromstring(text, np.int64, text.count(",") + 1, sep=",") if text else np.zeros(0, np.int64)
        except ValueError as error:
            raise Damage("a number is garbled") from error

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        """Read to the end, since an interrupt sticks for as long as any statement is half read."""
        self.stop_if_cancelled()
        return self.connection.execute(sql, values).fetchall()
