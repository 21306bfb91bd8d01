"""Shares statements on the file between two threads. SQLite lets go of the GIL, so the second has a core to itself."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from dsh_search_server.search.reader.database import Database, Integers
from dsh_search_server.storage.damage import TROUBLE
from dsh_search_server.storage.store import DISK

Statement = tuple[str, tuple[Any, ...]]

_HELPER = ThreadPoolExecutor(1, "search-helper")
_VERSION = f"SELECT number, generation FROM {DISK}.build, {DISK}.state"


def integers_of_each(db: Database, statements: Sequence[Statement]) -> list[Integers]:
    """Return what `db.integers` would for each statement, in the snapshot that `db` has open."""
    if len(statements) < 2:
        return [db.integers(*statement) for statement in statements]
    waiting, found = iter(statements), dict[Statement, Integers]()
    helping = Future[None]()
    with suppress(RuntimeError):  # A pool takes no more work once the main thread has returned.
        helping = _HELPER.submit(_help, db, db.rows(_VERSION), waiting, found)
    try:
        for statement in waiting:
            found[statement] = db.integers(*statement)
    finally:
        list(waiting)  # After a cancel or an error, this leaves the helper nothing more to do.
        if not helping.cancel():
            helping.result()
    return [found[statement] if statement in found else db.integers(*statement) for statement in statements]


def _help(db: Database, version: object, waiting: Iterator[Statement], found: dict[Statement, Integers]) -> None:
    """Whatever fails here is done again by the first connection, which knows what to do about it."""
    with suppress(*TROUBLE), (second := db.second()).snapshot():
        if second.rows(_VERSION) == version:
            for statement in waiting:
                found[statement] = second.integers(*statement)
