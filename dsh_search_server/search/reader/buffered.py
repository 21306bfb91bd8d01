"""The postings of the small chunks, which are few enough to be held in memory."""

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

_ROWS = 1 << 40  # More than an index can have, so a term's id and a row fit in one number.


class Buffered:
    def __init__(self, db: Database, schema: str) -> None:
        self._db, self._schema = db, schema
        self._chunks: list[Chunk] = []
        self._ids: dict[bytes, int] = defaultdict(count().__next__)
        self._terms: list[bytes] = []  # In order.
        self._latest_chunk: dict[bytes, int] = {}  # Counted from 1.
        self._postings = np.zeros(0, np.int64)  # Each is a term's id and then a row, and they are in order.

    def is_start_of(self, chunks: list[Chunk]) -> bool:
        return chunks[: len(self._chunks)] == self._chunks

    def load(self, chunks: list[Chunk]) -> None:
        postings, known = [self._postings], len(self._ids)
        for place, chunk in enumerate(chunks[len(self._chunks) :], len(self._chunks) + 1):
            select = f"SELECT lists FROM {self._schema}.chunks WHERE chunk = ?"
            lists = unpack_together(self._db.rows(select, (chunk.number,))[0][0])
            terms = lists.terms.split()
            self._latest_chunk.update(zip(terms, repeat(place)))
            postings.append(self._firsts(terms).repeat(lists.sizes) + lists.rows + chunk.first_row)
        self._chunks, self._postings = chunks, np.sort(np.concatenate(postings), kind="stable")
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

    def lists(self, terms: list[bytes]) -> tuple[Integers, Integers]:
        """Return the size of each term's list, and the lists one after another. All must be present."""
        firsts = self._firsts(terms)
        starts, ends = self._postings.searchsorted(firsts), self._postings.searchsorted(firsts + _ROWS)
        sizes = ends - starts
        offsets = (ends - sizes.cumsum()).repeat(sizes)
        return sizes, signed(self._schema, self._postings.take(offsets + np.arange(len(offsets))) & _ROWS - 1)

    def _firsts(self, terms: list[bytes]) -> Integers:
        """Return the lowest posting that each term could have."""
        return np.fromiter(map(self._ids.__getitem__, terms), np.int64, len(terms)) * _ROWS
