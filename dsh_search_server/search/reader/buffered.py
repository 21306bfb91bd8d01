"""The postings of the small chunks, which are few enough to be held in memory and scanned."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import count, islice, repeat

import numpy as np

from dsh_search_server.search.reader.database import Database, Integers
from dsh_search_server.search.reader.rows import signed
from dsh_search_server.storage.chunks import Chunk
from dsh_search_server.storage.packing import unpack_together
from dsh_search_server.text.query import Phrase


class Buffered:
    def __init__(self, db: Database, schema: str) -> None:
        self._db, self._schema = db, schema
        self._chunks: list[Chunk] = []
        self._ids: dict[bytes, int] = defaultdict(count().__next__)
        self._terms: list[bytes] = []  # In order.
        self._latest_chunk: dict[bytes, int] = {}  # Counted from 1.
        self._term_ids, self._rows = np.zeros(0, np.int32), np.zeros(0, np.int64)

    def is_start_of(self, chunks: list[Chunk]) -> bool:
        return chunks[: len(self._chunks)] == self._chunks

    def load(self, chunks: list[Chunk]) -> None:
        ids, rows, known = [self._term_ids], [self._rows], len(self._ids)
        for place, chunk in enumerate(chunks[len(self._chunks) :], len(self._chunks) + 1):
            select = f"SELECT lists FROM {self._schema}.chunks WHERE chunk = ?"
            lists = unpack_together(self._db.rows(select, (chunk.number,))[0][0])
            terms = lists.terms.split()
            self._latest_chunk.update(zip(terms, repeat(place)))
            ids.append(np.fromiter(map(self._ids.__getitem__, terms), np.int32).repeat(lists.sizes))
            rows.append(signed(self._schema, lists.rows + np.int64(chunk.first_row)))
        self._chunks, self._term_ids, self._rows = chunks, np.concatenate(ids), np.concatenate(rows)
        self._terms += islice(self._ids, known, None)
        self._terms.sort()

    def stamp(self, phrase: Phrase) -> int:
        """Return a number that rises whenever a row that may hold the phrase is added to these chunks."""
        if not self._chunks:
            return 0
        latest = [self._latest_chunk.get(token.encode(), 0) for token in phrase.finished_tokens]
        return min(latest, default=len(self._chunks))

    def present(self, terms: Iterable[bytes]) -> list[bytes]:
        return [term for term in terms if term in self._ids]

    def starting_with(self, start: str) -> list[bytes]:
        low = start.encode()
        return self._terms[bisect_left(self._terms, low) : bisect_left(self._terms, low + b"\xff")]

    def rows(self, terms: Iterable[bytes]) -> Integers:
        """Return the postings of all these terms."""
        return self._rows[self._places(terms)]

    def lists(self, terms: list[bytes]) -> tuple[Integers, Integers]:
        """Return the size of each term's list, and the lists one after another."""
        places, order = self._places(terms), np.zeros(len(self._ids), np.int64)
        order[[self._ids[term] for term in terms]] = np.arange(len(terms))
        of_posting = order[self._term_ids[places]]
        return np.bincount(of_posting, minlength=len(terms)), self._rows[places[np.argsort(of_posting)]]

    def _places(self, terms: Iterable[bytes]) -> Integers:
        ids = [self._ids[term] for term in self.present(terms)]
        if len(ids) <= 1:
            return np.flatnonzero(self._term_ids == ids[0]) if ids else self._rows[:0]
        is_wanted = np.zeros(len(self._ids), bool)
        is_wanted[ids] = True
        return np.flatnonzero(is_wanted.take(self._term_ids))
