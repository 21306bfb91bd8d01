"""Writes batches into a connection's main database, be that the file or memory."""

import os
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import apsw

from dsh_search_server.documents.surface import Shadow
from dsh_search_server.storage.damage import checked
from dsh_search_server.storage.file import BUSY_TIMEOUT_MS
from dsh_search_server.storage.rows import Batch, Rows
from dsh_search_server.storage.schema import CURRENT, SCHEMA, SHADOWED, SessionRow, document_ids
from dsh_search_server.storage.shards import ShardWriter, mostly_removed, tidy_shard

MEMORY, DISK = "main", "disk"  # What a reading connection calls its two databases.
_LARGEST_WAL_PAGES = 16384
_SUMMARY = SessionRow._fields[: SessionRow._fields.index("number")]
_SAVE_SUMMARY = f"""
    UPDATE main.sessions SET generation = (SELECT generation + 1 FROM main.state), shadowed = shadowed + ?,
    length = length + ?, characters = characters + ?, prompts = prompts + ?, lineage = iif(lineage, lineage, ?),
    ({", ".join(_SUMMARY)}) = ({", ".join("?" * len(_SUMMARY))}) WHERE number = ?
"""


class Known(NamedTuple):
    number: int
    fingerprint: str
    error: str | None


def integers(values: Iterable[int]) -> Any:
    """Bind a list for `IN carray(?)`. apsw refuses an empty one, and NULL reads as no rows."""
    packed = array("q", values)
    return apsw.carray(packed) if packed else None


def first_at_or_after(db: apsw.Connection, schema: str, session: int, seq: int) -> int:
    """Return the id before which the session's documents have lower seqs. Ids rise with seqs, so bisect."""
    low, last = document_ids(session)
    high = last + 1
    probe = f"SELECT id, seq FROM {schema}.documents WHERE id >= ? AND id < ? ORDER BY id LIMIT 1"
    while low < high:
        middle = (low + high) // 2
        found = db.execute(probe, (middle, high)).get
        if found and found[1] < seq:
            low = found[0] + 1
        else:
            high = middle
    return low


class Store:
    _BEGIN, _NUMBERING = "BEGIN IMMEDIATE", 1

    def __init__(self, db: apsw.Connection) -> None:
        self.db = db
        self._shards = ShardWriter(db)
        self._removals = 0
        self.characters = 0  # Written in the open transaction.

    @property
    def has_filled_a_shard(self) -> bool:
        return self._shards.is_full

    def known(self, root: bytes, folders: Iterable[bytes] | None = None) -> dict[bytes, Known]:
        select = "SELECT folder, number, fingerprint, error FROM main.sessions WHERE root = ?"
        rows = (
            self.db.execute(select, (root,))
            if folders is None
            else self.db.executemany(f"{select} AND folder = ?", [(root, folder) for folder in folders])
        )
        found = checked(rows.fetchall(), list[tuple[bytes, int, str, str | None]])
        return {folder: Known(number, fingerprint, error) for folder, number, fingerprint, error in found}

    def checkpoint(self, number: int) -> bytes | None:
        found: bytes | None = self._get("SELECT checkpoint FROM main.checkpoints WHERE number = ?", number)
        return found

    def latest_folders(self, root: bytes, count: int) -> set[bytes]:
        select = "SELECT folder FROM main.sessions WHERE root = ? ORDER BY updated DESC LIMIT ?"
        return {folder for (folder,) in self.db.execute(select, (root, count))}

    def folders_under(self, project: bytes) -> set[bytes]:
        start = os.path.join(project, b"")
        select = "SELECT folder FROM main.sessions WHERE folder > ? AND folder < ?"
        return {folder for (folder,) in self.db.execute(select, (start, start + b"\xff\xff"))}

    def generation(self) -> int:
        return checked(self._get("SELECT generation FROM main.state"), int)

    def begin(self) -> None:
        if not self.db.in_transaction:
            self.db.execute(self._BEGIN)
            self._shards, self._removals, self.characters = ShardWriter(self.db), 0, 0

    def commit(self) -> None:
        if self.db.in_transaction:
            self._shards.flush()
            self.db.execute(
                "UPDATE main.state SET generation = generation + 1, removals = removals + ?1, purging = purging OR ?1",
                (self._removals,),
            )
            self.db.execute("COMMIT")

    def roll_back(self) -> None:
        if self.db.in_transaction:
            self.db.execute("ROLLBACK")

    def bound_wal(self) -> None:
        """Searches that follow one another closely can keep SQLite from starting the log over by itself."""
        with suppress(apsw.BusyError):
            if self.db.wal_checkpoint("main", apsw.SQLITE_CHECKPOINT_PASSIVE)[0] > _LARGEST_WAL_PAGES:
                self.empty_wal()

    def empty_wal(self) -> bool:
        """Fold the write-ahead log into the file. False means that a reader still needs it."""
        self.db.set_busy_timeout(100)
        try:
            self.db.wal_checkpoint("main", apsw.SQLITE_CHECKPOINT_TRUNCATE)
        except apsw.BusyError:
            return False
        finally:
            self.db.set_busy_timeout(BUSY_TIMEOUT_MS)
        return True

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.begin()
        try:
            yield
            self.commit()
        finally:
            self.roll_back()

    def write(self, number: int | None, batch: Batch, root: bytes = b"", folder: bytes = b"", base: int = 0) -> int:
        """Apply a batch to a session, new if `number` is None. A restart gives it a new number.

        A new session in memory may continue the file's session `base`, from where that one's checkpoint left off.
        """
        if number is not None and batch.restarts:
            self.remove(number)
        if number is None or batch.restarts:
            number = checked(self._get("SELECT last_number FROM main.state"), int) + self._NUMBERING
            self.db.execute("UPDATE main.state SET last_number = ? WHERE rowid = 1", (number,))
            self.db.execute("INSERT INTO main.sessions (number, root, folder) VALUES (?, ?, ?)", (number, root, folder))
            if base:
                self._continue(number, base, batch)
        shadowed = self._write_rows(number, batch.rows)
        self.db.execute(_SAVE_SUMMARY, (shadowed, *batch.rows.totals, *batch.summary[: len(_SUMMARY)], number))
        self.db.execute("INSERT OR REPLACE INTO main.checkpoints VALUES (?, ?)", (number, batch.checkpoint))
        return number

    def remove(self, number: int) -> None:
        self._delete(*document_ids(number))
        self._removals += 1
        for table in ("sessions", "checkpoints", "changed_files", "extents", "amendments"):
            self.db.execute(f"DELETE FROM main.{table} WHERE number = ?", (number,))

    def _continue(self, number: int, base: int, batch: Batch) -> None:
        new = (ordinal for ordinal, *_ in batch.rows.documents if ordinal not in batch.rows.withdrawn)
        sums = "shadowed, length, characters, prompts, lineage"
        self.db.execute(
            f"""UPDATE main.sessions SET base = ?1, first_ordinal = ?2,
            ({sums}) = (SELECT {sums} FROM {DISK}.sessions WHERE number = ?1) WHERE number = ?3""",
            (base, min(new, default=batch.summary.next_ordinal), number),
        )

    def _write_rows(self, number: int, rows: Rows) -> int:
        """Return how many documents this shadowed."""
        db, first_id = self.db, document_ids(number)[0]
        amends = rows.withdrawn or rows.copies or rows.shadows
        base = self._get("SELECT base FROM main.sessions WHERE number = ?", number) if amends else 0
        for ordinal in rows.withdrawn:
            deleted = self._delete(first_id + ordinal, first_id + ordinal)
            db.executemany("INSERT INTO main.withdrawals (row) VALUES (?)", [(row,) for row in deleted])
            if base:
                amendment = number, document_ids(base)[0] + ordinal
                db.execute("INSERT OR REPLACE INTO main.amendments VALUES (?, ?, 1)", amendment)
        first_row = self._shards.add(number, rows)
        db.executemany(
            f"INSERT INTO main.documents VALUES (? + ?, ? + ?{', ?' * 11})",
            [(first_id, ordinal, first_row, *others) for ordinal, *others in rows.documents],
        )
        db.executemany("INSERT INTO main.texts VALUES (?, ?)", [(first_id + i, text) for i, text in rows.texts])
        files = [(number, *file) for file in rows.files.items()]
        db.executemany("INSERT OR REPLACE INTO main.changed_files VALUES (?, ?, ?)", files)
        self.characters += rows.characters
        for ordinal, seq in rows.copies:
            tool = self._tool_at("main", number, seq) or (self._tool_at(DISK, base, seq) if base else None)
            db.execute("UPDATE main.documents SET tool = ? WHERE id = ?", (tool, first_id + ordinal))
        return sum(self._shadow(number, base, shadow) for shadow in rows.shadows)

    def _tool_at(self, schema: str, number: int, seq: int) -> str | None:
        select = f"SELECT tool FROM {schema}.documents WHERE id >= ? AND id < ? LIMIT 1"
        tool: str | None = self._get(select, *self._between(schema, number, seq, seq))
        return tool

    def _shadow(self, number: int, base: int, shadow: Shadow) -> int:
        changed, spared = 0, integers(shadow.spared)
        within = f"id >= ? AND id < ? AND surface = {CURRENT} AND seq NOT IN carray(?)"
        for first, last in [(shadow.first, shadow.last), *((seq, seq) for seq in shadow.also)]:
            own = self._between("main", number, first, last)
            self.db.execute(f"UPDATE main.documents SET surface = {SHADOWED} WHERE {within}", (*own, spared))
            changed += self.db.changes()
            if base:
                self.db.execute(
                    f"INSERT OR IGNORE INTO main.amendments SELECT ?, id, 0 FROM {DISK}.documents WHERE {within}",
                    (number, *self._between(DISK, base, first, last), spared),
                )
                changed += self.db.changes()
        return changed

    def _between(self, schema: str, number: int, first_seq: int, last_seq: int) -> tuple[int, int]:
        return (
            first_at_or_after(self.db, schema, number, first_seq),
            first_at_or_after(self.db, schema, number, last_seq + 1),
        )

    def _delete(self, first: int, last: int) -> list[int]:
        """Delete a range of documents, and return their rows."""
        found = self.db.execute("SELECT row, rows FROM main.documents WHERE id BETWEEN ? AND ?", (first, last))
        rows = [row + part for row, parts in checked(found.fetchall(), list[tuple[int, int]]) for part in range(parts)]
        self._shards.delete(rows)
        for table in ("documents", "texts"):
            self.db.execute(f"DELETE FROM main.{table} WHERE id BETWEEN ? AND ?", (first, last))
        return rows

    def _get(self, sql: str, *values: int) -> Any:
        return self.db.execute(sql, values).get


class MemoryStore(Store):
    """Makes its tables at the first write, so that a connection with no live session pays nothing."""

    # IMMEDIATE would also lock the attached file. Negative numbers never meet those of the file's sessions.
    _BEGIN, _NUMBERING = "BEGIN", -1
    has_tables = False

    def begin(self) -> None:
        if not self.has_tables:
            self.db.execute(SCHEMA)
            self.has_tables = True
        super().begin()

    def commit(self) -> None:
        """Memory gets no maintenance, so what closed sessions have left is freed here."""
        if self.db.in_transaction and self._removals:
            self._shards.flush()
            for shard in mostly_removed(self.db):
                tidy_shard(self.db, shard)
        super().commit()
