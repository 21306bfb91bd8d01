"""Posting lists as bytes: all of a small chunk's together, and a large chunk's apart."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from dsh_search_server.storage.arrays import Integers
from dsh_search_server.storage.compression import compressor, decompress
from dsh_search_server.storage.damage import Damage
from dsh_search_server.storage.postings import PostingLists

_SHORTEST_COMPRESSED = 48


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
