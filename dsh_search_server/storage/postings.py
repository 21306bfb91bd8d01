"""Posting lists: for each term, the rows that hold it. A row whose words are counted comes once for each occurrence.

FTS5 knows the rows too, but hands them over one at a time and without the counts. These are read by the thousand.
"""

from collections import defaultdict
from itertools import compress, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dsh_search_server.storage.arrays import Integers, sorting

# Rows are counted from the first of a chunk, and a chunk is at most a shard.
MOST_ROWS = 1 << 16
_LIST_BITS = 32


class PostingLists(NamedTuple):
    terms: bytes  # Parted by white space.
    sizes: Integers
    rows: NDArray[np.uint16]  # One list after another, each in order.

    @property
    def bounds(self) -> list[int]:
        return [0, *np.cumsum(self.sizes).tolist()]

    def only(self, is_kept: NDArray[np.bool_]) -> "PostingLists":
        """Drop the other rows, and the terms that only they had."""
        kept = is_kept.take(self.rows)
        sizes = np.add.reduceat(kept, self.bounds[:-1], dtype=np.int64) if self.terms else self.sizes
        return PostingLists(b"\n".join(compress(self.terms.split(), sizes.tolist())), sizes[sizes > 0], self.rows[kept])


class PostingBuffer:
    """Gathers the lists of many batches, which must come in the order of their rows."""

    def __init__(self) -> None:
        self.size = 0
        self._ids: dict[bytes, int] = defaultdict(count().__next__)
        self._term_ids: list[NDArray[np.int32]] = []
        self._sizes: list[NDArray[np.int32]] = []
        self._rows: list[NDArray[np.uint16]] = []

    @property
    def terms(self) -> int:
        return len(self._ids)

    def add(self, lists: PostingLists, first_row: int) -> None:
        self._term_ids.append(np.fromiter(map(self._ids.__getitem__, lists.terms.split()), np.int32, len(lists.sizes)))
        self._sizes.append(lists.sizes.astype(np.int32))
        self._rows.append(lists.rows + np.uint16(first_row))
        self.size += len(lists.rows)

    def merged(self) -> PostingLists:
        """Return one list for each term. The terms are in order, one to a line."""
        if not self.size:
            return PostingLists(b"", np.zeros(0, np.int64), np.zeros(0, np.uint16))
        terms, place_of_id = sorted(self._ids), np.zeros(self.terms, np.int64)
        place_of_id[np.fromiter(map(self._ids.__getitem__, terms), np.int64)] = np.arange(len(terms))
        places, sizes = place_of_id.take(np.concatenate(self._term_ids)), np.concatenate(self._sizes)
        totals = np.bincount(places, sizes).astype(np.int64)
        # A counting sort: find where each added list ends in the result, and then copy it there.
        order, ends = sorting(places, _LIST_BITS), np.empty_like(sizes)
        ends[order] = sizes.take(order).cumsum(dtype=np.int32)
        rows, done = np.empty(self.size, np.uint16), 0
        for own_sizes, own_rows in zip(self._sizes, self._rows, strict=True):
            own_ends = ends[done : (done := done + len(own_sizes))]
            rows[(own_ends - own_sizes.cumsum()).repeat(own_sizes) + np.arange(len(own_rows))] = own_rows
        return PostingLists(b"\n".join(terms), totals, rows)
