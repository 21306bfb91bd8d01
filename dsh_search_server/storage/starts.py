"""For the first one, two and three bytes of terms, a bitmap of the rows. Their lists would be too many to merge."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from dsh_search_server.storage.compression import compressor, decompress
from dsh_search_server.storage.damage import Damage
from dsh_search_server.storage.postings import PostingLists

_LONGEST = 3


def is_indexed(prefix: str) -> bool:
    """Numbers get fewer bytes, since nearly all of their starts occur in any long listing."""
    return len(prefix.encode()) <= _LONGEST - (prefix[0] <= "9")


def pack_starts(terms: list[str], lists: PostingLists, row_count: int) -> Iterator[tuple[str, bytes]]:
    """Yield each start with its bitmap, in order. The terms are in order too, and `lists` has their rows."""
    bounds, pack = lists.bounds, compressor()

    def within(first: int, end: int, length: int) -> Iterator[tuple[str, bytes]]:
        for start, group in groupby(terms[first:end], lambda term: term[:length]):
            end = first + len(list(group))
            if len(start) == length and is_indexed(start):
                holds = np.zeros(row_count, bool)
                holds[lists.rows[bounds[first] : bounds[end]]] = True
                yield start, pack(np.packbits(holds).tobytes())
                yield from within(first, end, length + 1) if length < _LONGEST else ()
            first = end

    return within(0, len(terms), 1)


def unpack_start(blob: bytes, row_count: int) -> NDArray[np.bool_]:
    if len(bitmap := decompress(blob)) != (row_count + 7) // 8:
        raise Damage("a bitmap is cut short")
    return np.unpackbits(np.frombuffer(bitmap, np.uint8), count=row_count).view(bool)
