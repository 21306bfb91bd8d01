"""Posting lists: for each term, the rows that hold it. A row whose words are counted comes once for each occurrence.

FTS5 knows the rows too, but hands them over one at a time and without the counts. These are read by the thousand.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, compress, count, pairwise
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from dsh_search_server.storage.compression import compressor, decompress
from dsh_search_server.storage.damage import Damage

Integers = NDArray[np.int64]

# Rows are counted from the first of a chunk, and a chunk is at most a shard.
MOST_ROWS = 1 << 16
_SHORTEST_COMPRESSED = 48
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
        order, ends = sorting(places, _LIST_BITS), np.empty_like(sizes)
        ends[order] = sizes.take(order).cumsum(dtype=np.int32)
        rows, done = np.empty(self.size, np.uint16), 0
        for own_sizes, own_rows in zip(self._sizes, self._rows, strict=True):
            own_ends = ends[done : (done := done + len(own_sizes))]
            rows[(own_ends - own_sizes.cumsum()).repeat(own_sizes) + np.arange(len(own_rows))] = own_rows
        return PostingLists(b"\n".join(terms), totals, rows)


def sorting(values: Integers, bits: int) -> Integers:
    """As a stable `np.argsort`, several times faster. Each place takes so many bits, and pushes out its value's top."""
    keys = values << bits
    keys |= np.arange(len(values))
    keys.sort()
    keys &= (1 << bits) - 1
    return keys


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
    columns = lists.terms, lists.sizes.astype("<u4").tobytes(), lists.rows.astype("<u2").tobytes()
    return compressor()(msgspec.msgpack.encode(columns))


def unpack_together(blob: bytes) -> PostingLists:
    try:
        terms, sizes, rows = msgspec.msgpack.decode(decompress(blob), type=tuple[bytes, bytes, bytes])
    except msgspec.DecodeError as error:
        raise Damage("a chunk's postings are garbled") from error
    return PostingLists(terms, np.frombuffer(sizes, "<u4").astype(np.int64), np.frombuffer(rows, "<u2"))


def pack_apart(lists: PostingLists) -> Iterator[bytes]:
    """Yield each list as the gaps between its rows: their low bytes, and then their high bytes, which are mostly 0."""
    bounds, pack = lists.bounds, compressor()
    gaps, firsts = lists.rows.astype("<u2"), np.array(bounds[:-1], np.int64)
    gaps[1:] -= lists.rows[:-1]
    gaps[firsts] = lists.rows[firsts]
    low, high = gaps.view(np.uint8)[::2].tobytes(), gaps.view(np.uint8)[1::2].tobytes()
    for start, end in pairwise(bounds):
        blob = low[start:end] + high[start:end]
        yield blob if end - start < _SHORTEST_COMPRESSED else pack(blob)


def unpack_apart(
    sizes: Sequence[int], blobs: Sequence[bytes], first_rows: Sequence[int], row_counts: ArrayLike
) -> Integers:
    """Return the rows of some lists, one list after another. The last two arguments describe their chunks."""
    try:
        lows, highs = [], []
        for size, blob in zip(sizes, blobs, strict=True):
            both = blob if size < _SHORTEST_COMPRESSED else decompress(blob)
            lows.append(both[:size])
            highs.append(both[size:])
        gaps = np.frombuffer(b"".join(highs), np.uint8) * np.uint16(256)
        gaps |= np.frombuffer(b"".join(lows), np.uint8)
        rows, firsts, starts = gaps.astype(np.int64), np.array([0, *accumulate(sizes[:-1])]), np.array(first_rows)
        lasts = np.add.reduceat(rows, firsts)
        if np.greater_equal(lasts, row_counts).any():
            raise Damage("a posting is outside its chunk")
        # Each list's first gap is made to lead on from the last row of the list before, so one sum does for all.
        starts[1:] -= (starts + lasts)[:-1]
        rows[firsts] += starts
    except (ValueError, TypeError, IndexError) as error:
        raise Damage("a posting list is garbled") from error
    return rows.cumsum(out=rows)
