"""Arrays that give any row's session, ordinal and label, so that a posting needs no look-up in SQL."""

from collections.abc import Iterable

import numpy as np

from dsh_search_server.documents.transcript import ORDINAL_BITS
from dsh_search_server.search.reader.database import Database, Integers, Mask, concatenate
from dsh_search_server.search.reader.roles import BIT_OF_LABEL, ROLE_BITS, ROLE_OF_LABEL
from dsh_search_server.storage.chunks import unpack_records
from dsh_search_server.storage.damage import Damage, checked
from dsh_search_server.storage.schema import SessionRow, document_ids
from dsh_search_server.storage.store import DISK, MEMORY

_SPARE = 1 << 14


def signed(schema: str, rows: Integers) -> Integers:
    """Number the rows in memory from -1 down, as its sessions are. They then index an array from its end."""
    return -rows if schema == MEMORY else rows


def with_room(array: np.ndarray, used: tuple[int, int], needed: tuple[int, int]) -> np.ndarray:
    """Make room for so many places at an array's front and at its end."""
    if sum(needed) < len(array):
        return array
    grown = np.zeros(sum(needed) * 9 // 8 + _SPARE, array.dtype)
    front, back = used
    grown[: front + 1], grown[len(grown) - back :] = array[: front + 1], array[len(array) - back :]
    return grown


class RowMap:
    """A row that must not be found has session number 0."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self.number, self.ordinal, self.label = np.zeros(1, np.int32), np.zeros(1, np.int32), np.zeros(1, np.uint16)
        self.role_bit = np.zeros(1, np.uint8)
        self.key = np.zeros(1, np.int32)  # Its session's slot, and then its role.
        self._slot_of_number = np.zeros(0, np.int64)  # What the keys were made from,
        self._changed: list[Integers] = []  # and the rows that have changed since.
        self.last = self._keyed = {DISK: 0, MEMORY: 0}
        self._last_chunk, self._last_withdrawal = {DISK: 0, MEMORY: 0}, {DISK: 0, MEMORY: 0}
        # The rows that continuations hide in their bases, and the numbers that they had.
        self._superseded = np.zeros(0, np.int64), self.number[:0]

    def mask(self, rows: Integers) -> Mask:
        mask = np.zeros(len(self.number), bool)
        mask[rows] = True
        return mask

    def documents(self, rows: Integers) -> Integers:
        return self.number.take(rows).astype(np.int64) << ORDINAL_BITS | self.ordinal.take(rows)

    def with_other_parts(self, rows: Integers) -> Integers:
        """Add the answer that goes with each reasoning, and the reverse."""
        beside = np.concatenate([rows - 1, rows + 1]) % len(self.number)
        return np.concatenate([rows, beside[self.documents(beside) == np.tile(self.documents(rows), 2)]])

    def load(self, schema: str) -> None:
        db = self._db
        select = f"SELECT chunk, first_row, records FROM {schema}.chunks WHERE chunk > ? ORDER BY first_row"
        chunks = checked(db.rows(select, (self._last_chunk[schema],)), list[tuple[int, int, bytes]])
        last = checked(db.rows(f"SELECT last_row FROM {schema}.state"), tuple[tuple[int]])[0][0]
        known, self.last = self.last, self.last | {schema: last}
        self.number, self.ordinal, self.label, self.role_bit = (
            with_room(array, (known[DISK], known[MEMORY]), (self.last[DISK], self.last[MEMORY]))
            for array in (self.number, self.ordinal, self.label, self.role_bit)
        )
        for chunk, first, blob in chunks:
            # Chunks that have been merged hold rows that we have already.
            start, records = max(first, known[schema] + 1), unpack_records(blob)
            if first < 1 or first + len(records) > last + 1:
                raise Damage("a chunk has rows that were never written")
            rows, records = signed(schema, np.arange(start, first + len(records))), records[start - first :]
            self.number[rows], self.ordinal[rows] = records["number"], records["ordinal"]
            self.label[rows], self.role_bit[rows] = records["label"], BIT_OF_LABEL.take(records["label"])
            self._changed.append(rows)
            self._last_chunk[schema] = max(self._last_chunk[schema], chunk)
        select = f"SELECT group_concat(row) FROM {schema}.withdrawals WHERE position > ?"
        withdrawn = signed(schema, db.integers(select, (self._last_withdrawal[schema],)))
        self._last_withdrawal[schema] += len(withdrawn)
        self.number[withdrawn] = 0
        self._changed.append(withdrawn)

    def update_keys(self, slot_of_number: Integers) -> bool:
        """Return whether all rows that were there before have kept their keys."""
        is_same = len(self.key) == len(self.number) and np.array_equal(slot_of_number, self._slot_of_number)
        rows = concatenate(self._changed) if is_same else slice(None)
        keys = (slot_of_number << ROLE_BITS).astype(np.int32)[self.number[rows]] | ROLE_OF_LABEL[self.label[rows]]
        if isinstance(rows, slice):
            self.key, self._slot_of_number = keys, slot_of_number.copy()
        else:
            altered, self.key[rows] = rows[self.key[rows] != keys], keys
            is_same = not np.any((-self._keyed[MEMORY] <= altered) & (altered <= self._keyed[DISK]))
        self._changed, self._keyed = [], self.last
        return is_same

    def restore_bases(self) -> None:
        rows, numbers = self._superseded
        self.number[rows] = numbers
        self._superseded = rows[:0], numbers[:0]
        self._changed.append(rows)

    def hide_in_bases(self, continuations: Iterable[SessionRow]) -> None:
        """Hide what a base has gained since it was continued, and what its continuation has withdrawn."""
        select = f"""SELECT row, rows FROM {DISK}.documents WHERE id BETWEEN ? AND ? UNION ALL
            SELECT row, rows FROM {MEMORY}.amendments CROSS JOIN {DISK}.documents USING (id)
            WHERE number = ? AND is_withdrawn"""
        found = []
        for session in continuations:
            first, last = document_ids(session.base)
            found += self._db.rows(select, (first + session.first_ordinal, last, session.number))
        rows = np.array([row + part for row, parts in found for part in range(parts)], np.int64)
        self._superseded = rows, self.number[rows]
        self.number[rows] = 0
        self._changed.append(rows)
