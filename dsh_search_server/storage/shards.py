"""Adds rows to the newest shard, and deletes them from any. A purge rewrites only the shards that held a session."""

from collections.abc import Iterable
from typing import NamedTuple

import apsw
import numpy as np

from dsh_search_server.storage.chunks import add_chunk, delete_chunks, list_chunks, merge_chunks, merge_small_chunks
from dsh_search_server.storage.damage import checked
from dsh_search_server.storage.postings import MOST_ROWS, PostingBuffer
from dsh_search_server.storage.rows import Rows
from dsh_search_server.storage.schema import ROW_RECORD, shard_schema

# A shard of this much text takes about 25 MB.
SHARD_CHARACTERS = 48 << 20
# Writing or merging its postings takes some 200 bytes of memory for each term. Most text has a third as many.
_SHARD_TERMS = 250_000
# FTS5 merges segments by their age, whatever their size. So once small commits follow a large one, they get a
# new shard, or the large segment would be written again and again.
_LARGE_COMMIT = 4 << 20
_SMALL_COMMIT = 256 << 10


class _Room(NamedTuple):
    """What a shard can still take. Only the limit on rows is strict."""

    characters: int = 0
    terms: int = 0
    end_row: int = 0

    def takes(self, characters: int, terms: int, end_row: int) -> bool:
        return characters < self.characters and terms < self.terms and end_row <= self.end_row


class ShardWriter:
    """Lasts for one transaction, and must be flushed before its commit."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        self._shard = self._first_row = self._next_row = self._characters = 0
        self._room = _Room()
        self._records: list[bytes] = []
        self._postings = PostingBuffer()

    @property
    def is_full(self) -> bool:
        return bool(self._records) and not self._room.takes(self._characters, self._postings.terms, self._next_row)

    def add(self, number: int, rows: Rows) -> int:
        """Return the number of the first of the rows."""
        if not rows.records:
            return 0
        if not self._room.takes(self._characters, self._postings.terms, self._next_row + len(rows.records)):
            self.flush()
            self._open(len(rows.records))
        db, shard, first = self._db, self._shard, self._next_row
        db.executemany(f"INSERT INTO main.text_{shard} (rowid, tokens) VALUES (?, ?)", enumerate(rows.tokens, first))
        self._next_row += len(rows.records)
        db.execute(
            "INSERT INTO main.extents VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET last_row = excluded.last_row",
            (number, shard, first, self._next_row - 1),
        )
        self._records.append(np.array([(number, *record) for record in rows.records], ROW_RECORD).tobytes())
        for lists in rows.postings:
            self._postings.add(lists, first - self._first_row)
        self._characters += rows.characters
        return first

    def delete(self, rows: Iterable[int]) -> None:
        by_shard: dict[int, list[tuple[int]]] = {}
        shards = checked(
            self._db.execute("SELECT first_row, shard FROM main.shards ORDER BY shard DESC").fetchall(),
            list[tuple[int, int]],
        )
        for row in sorted(rows):
            by_shard.setdefault(next((shard for first, shard in shards if first <= row), 0), []).append((row,))
        for shard, own in by_shard.items():
            self._db.executemany(f"DELETE FROM main.text_{shard} WHERE rowid = ?", own)
            self._db.execute("UPDATE main.shards SET removed = removed + ? WHERE shard = ?", (len(own), shard))

    def flush(self) -> None:
        if self._records:
            add_chunk(self._db, self._shard, self._first_row, b"".join(self._records), self._postings)
            self._db.execute(
                """UPDATE main.shards SET characters = characters + ?1, commits = commits + 1, latest_commit = ?1,
                largest_commit = max(largest_commit, ?1) WHERE shard = ?2""",
                (self._characters, self._shard),
            )
            self._db.execute("UPDATE main.state SET last_row = ?", (self._next_row - 1,))
            self._records, self._postings, self._characters, self._room = [], PostingBuffer(), 0, _Room()

    def _open(self, rows: int) -> None:
        db = self._db
        self._first_row = self._next_row = checked(db.execute("SELECT last_row FROM main.state").get, int) + 1
        newest = """SELECT shard, first_row, characters, largest_commit, latest_commit,
            (SELECT ifnull(sum(terms), 0) FROM main.chunks WHERE shard = shards.shard)
            FROM main.shards ORDER BY shard DESC LIMIT 1"""
        found = db.execute(newest).get or (0, 0, SHARD_CHARACTERS, 0, 0, 0)
        self._shard, first_row, characters, largest, latest, terms = checked(found, tuple[int, int, int, int, int, int])
        self._room = _Room(SHARD_CHARACTERS - characters, _SHARD_TERMS - terms, first_row + MOST_ROWS)
        if not self._room.takes(0, 0, self._next_row + rows) or (largest >= _LARGE_COMMIT and latest < _SMALL_COMMIT):
            merge_small_chunks(db, self._shard)
            self._shard = _add_shard(db, self._next_row)
            self._room = _Room(SHARD_CHARACTERS, _SHARD_TERMS, self._next_row + MOST_ROWS)


def tidy_shard(db: apsw.Connection, shard: int) -> bool:
    """Make its chunks one, without deleted rows, or drop it if it has no others. Return whether it is still there."""
    db.execute("UPDATE main.state SET merges = merges + 1")
    is_newest = shard == db.execute("SELECT max(shard) FROM main.shards").get
    if is_newest or db.execute("SELECT ? IN (SELECT shard FROM main.extents)", (shard,)).get:
        merge_chunks(db, shard, may_stay_small=is_newest)
        db.execute("UPDATE main.shards SET removed = 0 WHERE shard = ?", (shard,))
        return True
    delete_chunks(db, list_chunks(db, "main", shard))
    db.execute(f"DROP TABLE main.text_{shard}; DELETE FROM main.shards WHERE shard = ?", (shard,))
    return False


def mostly_removed(db: apsw.Connection) -> list[int]:
    """Name the shards whose large chunks are mostly of deleted rows. Small chunks shed those as they are merged."""
    select = """SELECT shard, removed FROM main.shards
        WHERE removed AND shard IN (SELECT shard FROM main.chunks WHERE buffered IS NULL AND terms)"""
    found = checked(db.execute(select).fetchall(), list[tuple[int, int]])
    return [shard for shard, removed in found if removed > db.execute(f"SELECT count(*) FROM main.text_{shard}").get]


def _add_shard(db: apsw.Connection, first_row: int) -> int:
    db.execute("INSERT INTO main.shards (first_row) VALUES (?)", (first_row,))
    shard = db.last_insert_rowid()
    db.execute(shard_schema(shard))
    return shard
