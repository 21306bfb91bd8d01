"""Posting lists: for each term, the rows that hold it. A row whose words are counted comes once for each occurrence.

FTS5 knows the rows too, but hands them over one at a time and without the counts. These are read by the thousand.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, compress, count, pairwise
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from dsh_search_server.storage.compression import compressor, decompress
from dsh_search_server.storage.damage import Damage
from dsh_search_server.text.morphology import STOP_WORDS

Integers = NDArray[np.int64]

# Rows are counted from the first of a chunk, and a chunk is at most a shard.
MOST_ROWS = 1 << 16
_SHORTEST_COMPRESSED = 48
# They are scored only in a query of nothing else, and their repeats would be a fifth of all postings.
_NOT_COUNTED = frozenset(word.encode() for word in STOP_WORDS)


class PostingLists(NamedTuple):
    terms: list[bytes]
    sizes: Integers
    rows: NDArray[np.uint16]  # One list after another, each in order.

    @property
    def bounds(self) -> list[int]:
        return [0, *np.cumsum(self.sizes).tolist()]

    def only(self, is_kept: NDArray[np.bool_]) -> "PostingLists":
        """Drop the other rows, and the terms that only they had."""
        kept = is_kept.take(self.rows)
        sizes = np.add.reduceat(kept, self.bounds[:-1], dtype=np.int64) if self.terms else self.sizes
        return PostingLists(list(compress(self.terms, sizes.tolist())), sizes[sizes > 0], self.rows[kept])


class PostingBuffer:
    """Gathers the lists of many batches."""

    def __init__(self) -> None:
        self.size = 0
        self._ids: dict[bytes, int] = defaultdict(count().__next__)
        self._added: list[tuple[Integers, Integers, NDArray[np.uint16]]] = []

    def add(self, lists: PostingLists, first_row: int) -> None:
        ids = np.fromiter(map(self._ids.__getitem__, lists.terms), np.int64, len(lists.terms))
        self._added.append((ids, lists.sizes, lists.rows + np.uint16(first_row)))
        self.size += len(lists.rows)

    def merged(self) -> PostingLists:
        """Return one list for each term, in the order of the terms."""
        if not self.size:
            return PostingLists([], np.zeros(0, np.int64), np.zeros(0, np.uint16))
        terms, places = sorted(self._ids), np.zeros(len(self._ids), np.int64)
        places[list(map(self._ids.__getitem__, terms))] = np.arange(len(terms))
        ids, sizes, rows = map(np.concatenate, zip(*self._added, strict=True))
        keys = np.repeat(places[ids] * MOST_ROWS, sizes)
        keys |= rows
        keys.sort()
        bounds, is_kept = keys.searchsorted(np.arange(len(terms) + 1) * MOST_ROWS), np.ones(len(keys), bool)
        sizes = np.diff(bounds)
        for place in places[[self._ids[word] for word in _NOT_COUNTED & self._ids.keys()]].tolist():
            own = slice(bounds[place], bounds[place + 1])
            is_kept[own] = differs(keys[own])
            sizes[place] = np.count_nonzero(is_kept[own])
        return PostingLists(terms, sizes, keys.astype(np.uint16)[is_kept])


def differs(values: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Tell of each value whether it starts a run."""
    starts_run = np.empty(len(values), bool)
    starts_run[:1] = True
    np.not_equal(values[1:], values[:-1], out=starts_run[1:])
    return starts_run


def distinct(values: Integers) -> Integers:
    """As `np.unique`, which is slower for arrays of this size."""
    values = np.sort(values)
    return values.compress(differs(values))


def pack_together(lists: PostingLists) -> bytes:
    columns = b" ".join(lists.terms), lists.sizes.astype("<u4").tobytes(), lists.rows.astype("<u2").tobytes()
    return compressor()(msgspec.msgpack.encode(columns))


def unpack_together(blob: bytes) -> PostingLists:
    try:
        terms, sizes, rows = msgspec.msgpack.decode(decompress(blob), type=tuple[bytes, bytes, bytes])
    except msgspec.DecodeError as error:
        raise Damage("a chunk's postings are garbled") from error
    return PostingLists(terms.split(), np.frombuffer(sizes, "<u4").astype(np.int64), np.frombuffer(rows, "<u2"))


def pack_apart(lists: PostingLists) -> Iterator[bytes]:
    """Yield each list as the gaps between its rows: their low bytes, and then their high bytes, which are mostly 0."""
    bounds, pack = lists.bounds, compressor()
    gaps = np.diff(lists.rows, prepend=np.uint16(0))
    gaps[bounds[:-1]] = lists.rows[bounds[:-1]]
    low, high = gaps.astype(np.uint8).tobytes(), (gaps >> 8).astype(np.uint8).tobytes()
    for start, end in pairwise(bounds):
        blob = low[start:end] + high[start:end]
        yield blob if end - start < _SHORTEST_COMPRESSED else pack(blob)


def unpack_apart(sizes: Sequence[int], blobs: Sequence[bytes], first_rows: Sequence[int]) -> Integers:
    """Return the rows of some lists, one list after another."""
    try:
        lows, highs = [], []
        for size, blob in zip(sizes, blobs, strict=True):
            both = blob if size < _SHORTEST_COMPRESSED else decompress(blob)
            lows.append(both[:size])
            highs.append(both[size:])
        gaps = np.frombuffer(b"".join(highs), np.uint8) * np.uint16(256)
        gaps |= np.frombuffer(b"".join(lows), np.uint8)
        rows, firsts, starts = gaps.astype(np.int64), np.array([0, *accumulate(sizes[:-1])]), np.array(first_rows)
        # Each list's first gap is made to lead on from the last row of the list before, so one sum does for all.
        starts[1:] -= (starts + np.add.reduceat(gaps, firsts, dtype=np.uint16))[:-1]
        rows[firsts] += starts
    except (ValueError, TypeError, IndexError) as error:
        raise Damage("a posting list is garbled") from error
    return rows.cumsum(out=rows)
