"""Reads the rows that hold a term, or any term that starts in some way.

A chunk never changes, so what was read from the large ones stays true, whatever is appended meanwhile.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import apsw
import numpy as np

from dsh_search_server.search import tuning
from dsh_search_server.search.reader.buffered import Buffered
from dsh_search_server.search.reader.cache import Cache
from dsh_search_server.search.reader.database import Database, Integers, Mask, concatenate
from dsh_search_server.search.reader.rows import RowMap, signed
from dsh_search_server.storage.chunks import Chunk
from dsh_search_server.storage.damage import checked
from dsh_search_server.storage.packing import unpack_apart
from dsh_search_server.storage.starts import AFTER_ALL, unpack_start
from dsh_search_server.storage.store import MEMORY
from dsh_search_server.text.query import Phrase

_SIZES_KEPT, _BITMAPS_KEPT = 4096, 2


class Lists(NamedTuple):
    """Posting lists, one after another. A term may have several."""

    terms: list[str]
    sizes: list[int]
    rows: Integers

    @property
    def firsts(self) -> Integers:
        return np.cumsum([0, *self.sizes])[:-1]


class Postings:
    def __init__(self, db: Database, rows: RowMap) -> None:
        self._db, self._rows = db, rows
        self._large: dict[str, list[Chunk]] = {}
        self._buffered: dict[str, Buffered] = {}
        self._bitmaps: Cache[Mask] = Cache(_BITMAPS_KEPT)
        self._epoch = 0
        self._forget()

    def load(self, schema: str, chunks: list[Chunk]) -> None:
        if (large := [chunk for chunk in chunks if chunk.buffered is None]) != self._large.get(schema, []):
            self._large[schema] = large
            self._forget()
        small = [chunk for chunk in chunks if chunk.buffered is not None]
        if schema not in self._buffered or not self._buffered[schema].is_start_of(small):
            self._buffered[schema] = Buffered(self._db, schema)
            self._epoch += 1
        self._buffered[schema].load(small)
        self._bitmaps = Cache(_BITMAPS_KEPT)

    def rows(self, terms: tuple[str, ...]) -> Integers:
        """Return the postings of all these terms."""
        return self.lists(terms).rows

    def lists(self, terms: tuple[str, ...]) -> Lists:
        stored = self._lists.get(terms, lambda: self._read("term IN carray(?)", apsw.carray(terms)))
        return self._with_buffered(stored, lambda own: own.present(map(str.encode, terms)))

    def completions(self, prefix: str) -> Lists:
        stored = self._lists.get(prefix, lambda: self._read("term >= ? AND term < ?", prefix, prefix + AFTER_ALL))
        return self._with_buffered(stored, lambda own: own.starting_with(prefix))

    def have_start(self, start: str) -> Mask:
        """Tell of every row whether it has a term that starts so. The start must be short enough to be indexed."""
        return self._bitmaps.get(start, lambda: self._read_bitmap(start))

    def size(self, term: str) -> int:
        """Tell roughly how many postings a term has, without reading them."""

        def read() -> int:
            found = (self._select(schema, "size", "postings", "term = ?", term) for schema in self._large)
            return sum(size for rows in found for (size,) in checked(rows, list[tuple[int]]))

        return self._sizes.get(term, read)

    def stamp(self, phrases: tuple[Phrase, ...]) -> tuple[int, ...]:
        """Return something that changes whenever a row that may hold any of the phrases is added."""
        return self._epoch, *(max(map(buffered.stamp, phrases)) for buffered in self._buffered.values())

    def _with_buffered(self, stored: Lists, terms_in: Callable[[Buffered], list[bytes]]) -> Lists:
        terms, sizes, rows = stored.terms, stored.sizes, [stored.rows]
        for buffered in self._buffered.values():
            if own := terms_in(buffered):
                own_sizes, own_rows = buffered.lists(own)
                terms, sizes = terms + list(map(bytes.decode, own)), sizes + own_sizes.tolist()
                rows.append(own_rows)
        return Lists(terms, sizes, concatenate(rows))

    def _read(self, condition: str, *values: object) -> Lists:
        terms, sizes, rows = list[str](), list[int](), []
        for schema in self._large:
            if found := self._select(schema, "term, size, gaps, first_row, rows", "postings", condition, *values):
                own_terms, own_sizes, blobs, first_rows, counts = zip(*found, strict=True)
                rows.append(signed(schema, unpack_apart(own_sizes, blobs, first_rows, counts)))
                terms += own_terms
                sizes += own_sizes
        return Lists(terms, sizes, concatenate(rows))

    def _read_bitmap(self, start: str) -> Mask:
        holds = np.zeros(len(self._rows.number), bool)
        for schema in self._large:
            by_row = holds[::-1] if schema == MEMORY else holds[1:]  # From row 1 on.
            found = self._select(schema, "bitmap, first_row, rows", "starts", "start = ?", start)
            for bitmap, first, count in checked(found, list[tuple[bytes, int, int]]):
                by_row[first - 1 : first - 1 + count] = unpack_start(bitmap, count)
        for buffered in self._buffered.values():
            holds[buffered.lists(buffered.starting_with(start))[1]] = True
        return holds

    def _select(self, schema: str, columns: str, table: str, condition: str, *values: object) -> Sequence[Any]:
        chunks = f"{schema}.chunks INDEXED BY chunks_by_shard CROSS JOIN {schema}.{table} USING (chunk)"
        return self._db.rows(f"SELECT {columns} FROM {chunks} WHERE buffered IS NULL AND {condition}", values)

    def _forget(self) -> None:
        self._epoch += 1
        self._sizes: Cache[int] = Cache(_SIZES_KEPT)
        self._lists: Cache[Lists] = Cache(
            tuning.POSTINGS_CACHE_BYTES, lambda lists: lists.rows.nbytes + 100 * len(lists.terms)
        )
