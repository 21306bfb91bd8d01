"""One snapshot of the index, as a search sees it. It follows the catalog at the cost of what has changed."""

from collections.abc import Callable, Iterable
from itertools import compress
from typing import Any, TypeVar

import numpy as np

from dsh_search_server.search import tuning
from dsh_search_server.search.reader.cache import Cache
from dsh_search_server.search.reader.catalog import Catalog
from dsh_search_server.search.reader.database import Database, Integers, Mask, concatenate, schema_of
from dsh_search_server.search.reader.documents import Documents
from dsh_search_server.search.reader.positions import Positions
from dsh_search_server.search.reader.postings import Postings
from dsh_search_server.search.reader.roles import ROLE_BITS
from dsh_search_server.search.reader.rows import RowMap
from dsh_search_server.search.reader.sessions import Sessions
from dsh_search_server.search.reader.vocabulary import Vocabulary
from dsh_search_server.storage.chunks import list_chunks
from dsh_search_server.storage.damage import Damage, checked
from dsh_search_server.storage.store import DISK, MEMORY
from dsh_search_server.text.query import Phrase

A = TypeVar("A", bound=np.ndarray)


def _array_cache() -> Cache[Any]:
    return Cache(tuning.FREQUENCY_CACHE_BYTES, lambda array: array.nbytes)


class IndexReader:
    """It serves one index file; another file needs another reader."""

    def __init__(self, db: Database, catalog: Catalog) -> None:
        self.db, self.catalog, self.identity = db, catalog, db.identity
        self.rows, self.sessions = RowMap(db), Sessions()
        self.postings, self.positions = Postings(db, self.rows), Positions(db)
        self.documents, self._vocabulary = Documents(db, catalog), Vocabulary(db)
        self.version = -1
        self._generations: dict[str, int] = {}
        self._extents: dict[int, list[range]] = {}  # By slot.
        self._remembered, self._words_in_use = _array_cache(), set[str]()
        self._masks: Cache[Mask] = Cache(2)
        self._unread_words: set[str] = set()
        self._last_numbers = {DISK: 0, MEMORY: 0}
        catalog.changed.update(catalog.by_id)

    @property
    def vocabulary(self) -> Vocabulary:
        """Loaded only when asked for, since listing and reading need none."""
        for schema in list(self._unread_words):
            self._vocabulary.load(schema)
            self._unread_words.remove(schema)
        return self._vocabulary

    def in_use(self, words: Iterable[str]) -> list[str]:
        """Keep the words that some visible row has. The vocabulary has those of all other rows too."""
        known = list(filter(self.vocabulary.__contains__, words))
        if unsure := tuple(word for word in known if word not in self._words_in_use):
            lists = self.postings.lists(unsure)
            are_visible = np.logical_or.reduceat(self.slots_of(lists.rows) > 0, lists.firsts)
            self._words_in_use.update(compress(lists.terms, are_visible.tolist()))
        return list(filter(self._words_in_use.__contains__, known))

    def sync(self) -> None:
        """This must not be interrupted."""
        catalog, sessions = self.catalog, self.sessions
        if self.version == catalog.version:
            return
        count = len(sessions)
        self.rows.restore_bases()
        for schema, generation in catalog.generations.items():
            if generation != self._generations.get(schema):
                self._load(schema)
        changed = sessions.update(catalog, catalog.changed, (self._last_numbers[DISK], self._last_numbers[MEMORY]))
        for slot in changed:
            self._extents.pop(slot, None)
        if MEMORY in catalog.generations:
            self.rows.hide_in_bases(sessions.continuations.values())
            self.documents.load_amendments()
        if not self.rows.update_keys(sessions.slot_of_number) or len(sessions) > count:
            self._remembered, self._words_in_use = _array_cache(), set()
        self.version, self._generations, catalog.changed = catalog.version, catalog.generations, set()

    def remembered(self, name: str, phrases: tuple[Phrase, ...], compute: Callable[[], A]) -> A:
        """Keep what follows from the visible rows that hold some phrases. It outlasts appends that have none."""
        found: A = self._remembered.get((name, phrases, self.postings.stamp(phrases)), compute)
        return found

    def recall(self, name: str, phrases: tuple[Phrase, ...]) -> Any:
        return self._remembered.peek((name, phrases, self.postings.stamp(phrases)))

    def slots_of(self, rows: Integers) -> Integers:
        return np.right_shift(self.rows.key.take(rows), ROLE_BITS, dtype=np.int64)

    def rows_of(self, *slots: int) -> Integers:
        """Sessions that were written at the same time have rows in each other's extents."""
        rows = concatenate([np.arange(own.start, own.stop) for slot in slots for own in self._extents_of(slot)])
        return rows.compress(self.sessions.mask(slots).take(self.slots_of(rows)))

    def of_sessions(self, rows: Integers, among: Mask) -> Integers:
        if len(rows) > tuning.ROWS_LOOKED_UP and (mask := self._rows_of_few(among)) is not None:
            return rows.compress(mask.take(rows))
        return rows.compress(among.take(self.slots_of(rows)))

    def rows_where(self, holds: Mask, among: Mask) -> Integers:
        """Return those rows of some sessions for which `holds` is true."""
        if (mask := self._rows_of_few(among)) is not None:
            return np.flatnonzero(holds & mask)
        return self.of_sessions(np.flatnonzero(holds), among)

    def _rows_of_few(self, among: Mask) -> Mask | None:
        """Every word of a query is sought in the same few sessions."""
        if len(slots := among.nonzero()[0]) > tuning.SESSIONS_READ_APART:
            return None
        return self._masks.get((self.version, slots.tobytes()), lambda: self.rows.mask(self.rows_of(*slots.tolist())))

    def _extents_of(self, slot: int) -> list[range]:
        if slot not in self._extents:
            extents = []
            for number in filter(None, (self.sessions[slot].base, self.sessions[slot].number)):
                select = f"SELECT first_row, last_row FROM {schema_of(number)}.extents WHERE number = ?"
                for first, last in checked(self.db.rows(select, (number,)), list[tuple[int, int]]):
                    if not 0 < first <= last <= self.rows.last[schema_of(number)]:
                        raise Damage("an extent has rows that were never written")
                    extents.append(range(first, last + 1) if number > 0 else range(-last, 1 - first))
            self._extents[slot] = extents
        return self._extents[slot]

    def _load(self, schema: str) -> None:
        self.rows.load(schema)
        chunks = list_chunks(self.db.connection, schema)
        self.postings.load(schema, chunks)
        self.positions.load(schema, chunks)
        self._unread_words.add(schema)
        found = self.db.rows(f"SELECT abs(last_number) FROM {schema}.state")
        self._last_numbers[schema] = checked(found, tuple[tuple[int]])[0][0]
