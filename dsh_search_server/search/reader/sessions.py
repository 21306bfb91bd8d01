"""The visible sessions as columns, so that all of them can be scored at once.

A session's *slot* is its place in every column, and in every array of scores. Slot 0 is nobody's.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import count
from operator import attrgetter

import numpy as np

from dsh_search_server.search.reader.catalog import Catalog
from dsh_search_server.search.reader.database import Floats, Integers, Mask
from dsh_search_server.search.reader.rows import with_room
from dsh_search_server.storage.schema import SessionRow
from dsh_search_server.text.query import Phrase
from dsh_search_server.text.tokens import tokens

_COLUMNS = (
    "created", "updated", "earliest_document", "latest_document", "documents", "length", "prompts", "lineage",
)  # fmt: skip
_CODED = ("root", "parent", "origin")  # These columns hold a number for each distinct value.
_SEPARATORS = re.compile(r"[\\/]+")


def folder_name(folder: str) -> str:
    return _SEPARATORS.split(folder.rstrip("\\/"))[-1]


class Sessions:
    def __init__(self) -> None:
        self.slots: dict[str, int] = {}
        self.rows: list[SessionRow | None] = [None]
        self.visible: Mask = np.zeros(1, bool)
        self.columns = {name: np.zeros(1, np.int64) for name in (*_COLUMNS, *_CODED)}
        self._codes: dict[object, int] = defaultdict(count().__next__)
        self.changed_at: Integers = np.zeros(1, np.int64)  # The catalog's version.
        self.slot_of_number: Integers = np.zeros(1, np.int64)
        self.by_folder: dict[str, set[int]] = defaultdict(set)
        self.continuations: dict[int, SessionRow] = {}
        self.forks: set[int] = set()
        self._numbers = 0, 0  # The highest in the file and in memory.
        self._copies: Floats | None = None
        self._id_order: Integers = np.zeros(1, np.int64)
        self._folders_by_token: dict[str, set[str]] | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, slot: int) -> SessionRow:
        row = self.rows[slot]
        assert row
        return row

    def mask(self, slots: Collection[int] | Integers) -> Mask:
        mask = np.zeros(len(self), bool)
        mask[slots if isinstance(slots, np.ndarray) else list(slots)] = True
        return mask

    def having(self, name: str, values: Iterable[object]) -> Mask:
        return self.visible & np.isin(self.columns[name], [self._codes.get(value, -1) for value in values])

    @property
    def copies(self) -> Floats:
        """For each session, how many have the very same prompts."""
        if self._copies is None:
            self._copies = self.copies_among(self.visible)
        return self._copies

    @property
    def id_order(self) -> Integers:
        """For each session, its place when the ids are sorted."""
        if len(self._id_order) < len(self):
            self._id_order = np.zeros(len(self), np.int64)
            self._id_order[list(map(self.slots.__getitem__, sorted(self.slots)))] = np.arange(len(self.slots))
        return self._id_order

    def copies_among(self, among: Mask) -> Floats:
        prompts, copies = self.columns["prompts"][among], np.ones(len(self))
        _, groups, counts = np.unique(prompts, return_inverse=True, return_counts=True)
        copies[among] = np.where(prompts, counts[groups], 1)
        return copies

    def in_folders_named(self, phrase: Phrase) -> set[int]:
        """Return the sessions whose project's name has all of these tokens."""
        if self._folders_by_token is None:
            self._folders_by_token = defaultdict(set)
            for folder in self.by_folder:
                for token in tokens(folder_name(folder)).decode().split():
                    self._folders_by_token[token].add(folder)
        known, (*others, last) = self._folders_by_token, phrase.tokens
        endings = [token for token in known if token.startswith(last)] if phrase.unfinished else [last]
        folders = set[str]().union(*(known.get(token, ()) for token in endings))
        folders.intersection_update(*(known.get(token, ()) for token in others))
        return set[int]().union(*(self.by_folder[folder] for folder in folders))

    def update(self, catalog: Catalog, ids: Iterable[str], numbers: tuple[int, int]) -> list[int]:
        """Take the catalog's rows for these ids, and return their slots. `numbers` bound all session numbers."""
        self.slot_of_number, self._numbers = with_room(self.slot_of_number, self._numbers, numbers), numbers
        changes = [(self.slots.setdefault(i, len(self.slots) + 1), catalog.by_id.get(i)) for i in ids]
        if added := len(self.slots) + 1 - len(self.rows):
            self.rows += [None] * added
            self.visible, self.changed_at = np.pad(self.visible, (0, added)), np.pad(self.changed_at, (0, added))
            self.columns = {name: np.pad(column, (0, added)) for name, column in self.columns.items()}
            self._copies = None
        for slot, new in changes:
            if old := self.rows[slot]:
                self._forget(slot, old)
            if (old and old.prompts) != (new and new.prompts):
                self._copies = None
            self.rows[slot] = new
        if present := [(slot, row) for slot, row in changes if row]:
            self._learn(present)
        slots = [slot for slot, _ in changes]
        self.changed_at[slots] = catalog.version
        return slots

    def _forget(self, slot: int, row: SessionRow) -> None:
        self.visible[slot] = False
        self.slot_of_number[[row.number, row.base]] = 0
        self.continuations.pop(slot, None)
        self.forks.discard(slot)
        for folder in filter(None, row.folders.split("\0")):
            self.by_folder[folder].discard(slot)

    def _learn(self, present: list[tuple[int, SessionRow]]) -> None:
        places, rows = [slot for slot, _ in present], [row for _, row in present]
        self.visible[places], folders = True, len(self.by_folder)
        self.slot_of_number[[row.number for row in rows]] = places
        for name, column in self.columns.items():
            values = map(attrgetter(name), rows)
            column[places] = list(map(self._codes.__getitem__, values) if name in _CODED else values)
        for slot, row in present:
            if row.base:
                self.continuations[slot], self.slot_of_number[row.base] = row, slot
            if row.inherited:
                self.forks.add(slot)
            for folder in filter(None, row.folders.split("\0")):
                self.by_folder[folder].add(slot)
        if len(self.by_folder) > folders:
            self._folders_by_token = None
