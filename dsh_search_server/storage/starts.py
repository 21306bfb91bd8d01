"""For the first one, two and three bytes of terms, a bitmap of the rows. Their lists would be too many to merge."""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from dsh_search_server.storage.compression import compressor, decompress
from dsh_search_server.storage.damage import Damage
from dsh_search_server.storage.postings import PostingLists

_LONGEST = 3
AFTER_ALL = "\U0010ffff"  # A start with this added comes after every term that starts so.


def is_indexed(prefix: str) -> bool:
    """Numbers get fewer bytes, since nearly all of their starts occur in any long listing."""
    return len(prefix.encode()) <= _LONGEST - (prefix[0] <= "9")


def pack_starts(terms: list[str], lists: PostingLists, row_count: int) -> Iterator[tuple[str, bytes]]:
    """Yield each start with its bitmap, in order. The terms are in order too, and `lists` has their rows."""
    bounds, pack = np.concatenate([[0], lists.sizes.cumsum()]), compressor()
    for start, first, end in _ranges(terms, 0, len(terms), 1):
        holds = np.zeros(row_count, bool)
        holds[lists.rows[bounds[first] : bounds[end]]] = True
        yield start, pack(np.packbits(holds).tobytes())


def _ranges(terms: list[str], first: int, last: int, length: int) -> Iterator[tuple[str, int, int]]:
    """Yield each start of so many characters or more, and the range of the terms that have it."""
    first += len(terms[first]) < length if first < last else 0
    while first < last:
        end = bisect_left(terms, (start := terms[first][:length]) + AFTER_ALL, first, last)
        if is_indexed(start):
            yield start, first, end
            yield from _ranges(terms, first, end, length + 1) if is_indexed(start + "a") else ()
        first = end


def unpack_start(blob: bytes, row_count: int) -> NDArray[np.bool_]:
    if len(bitmap := decompress(blob)) != (row_count + 7) // 8:
        raise Damage("a bitmap is cut short")
    return np.unpackbits(np.frombuffer(bitmap, np.uint8), count=row_count).view(bool)
