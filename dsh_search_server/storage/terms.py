"""Finds the postings of some rows with numpy. A Python object for each token would cost twice the time."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from dsh_search_server.storage.postings import Integers, PostingLists, differs
from dsh_search_server.text.characters import MARKER

_PIECE = 1 << 20  # Bounds the memory that a huge text takes.
_PLACE_BITS = np.uint64(20)
_WORD = 8
_SPACE = re.compile(rb"\s")
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(_WORD + 1)], np.uint64)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_VECTORIZED_BYTES = 32
_CHARACTER = MARKER.encode()
_PAIR = re.compile(rb"(%b\S+)(?=\s+(%b\S+))" % (_CHARACTER, _CHARACTER))


def invert(rows: Sequence[bytes], is_counted: NDArray[np.bool_]) -> Iterator[PostingLists]:
    """Yield the lists of one piece of the text after another."""
    rows = list(map(_with_pairs, rows))
    text = b" ".join([b"", *rows, b" " * _WORD])
    row_ends, first = np.cumsum([len(row) + 1 for row in rows]), 0
    while first < len(text) - _WORD - 1:
        space = _SPACE.search(text, first + _PIECE, len(text) - _WORD)
        last = space.start() if space else len(text) - _WORD
        if lists := _lists_in(text, first, last, row_ends, is_counted):
            yield lists
        first = last


def _with_pairs(tokens: bytes) -> bytes:
    """Most Chinese words are two characters, so each pair of those is a term."""
    if tokens.isascii() or _CHARACTER not in tokens:
        return tokens
    return b" ".join([tokens, *map(b"".join, _PAIR.findall(tokens))])


def _lists_in(
    text: bytes, first: int, last: int, row_ends: Integers, is_counted: NDArray[np.bool_]
) -> PostingLists | None:
    """There is white space at `first` and at `last`."""
    is_space = np.frombuffer(text, np.uint8, last + 1 - first, first) <= ord(" ")
    edges = np.flatnonzero(is_space[1:] != is_space[:-1]) + (first + 1)
    if not len(edges):
        return None
    starts, ends = edges[::2].copy(), edges[1::2].copy()
    rows = np.repeat(np.arange(len(row_ends)), np.diff(np.searchsorted(starts, row_ends), prepend=0))
    hashes = _hashes(text, starts, ends - starts)
    # Sorting numbers is several times faster than sorting by them, so each token's place rides in its hash.
    keys = hashes >> _PLACE_BITS << _PLACE_BITS | np.arange(len(hashes), dtype=np.uint64)
    keys.sort()
    order = (keys << np.uint64(64) - _PLACE_BITS >> np.uint64(64) - _PLACE_BITS).view(np.int64)
    is_new_term, rows = differs(hashes.take(order)), rows.take(order)
    postings = np.flatnonzero(is_new_term | differs(rows) | is_counted.take(rows))
    firsts = np.flatnonzero(is_new_term.take(postings))
    examples = order.take(postings.take(firsts))
    terms = [text[start:end] for start, end in zip(starts[examples].tolist(), ends[examples].tolist(), strict=True)]
    return PostingLists(terms, np.diff(firsts, append=len(postings)), rows.take(postings).astype(np.uint16))


def _hashes(text: bytes, starts: Integers, lengths: Integers) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each token."""
    words = np.ndarray(len(text) - _WORD + 1, "<u8", text, strides=(1,))  # Eight bytes from every offset.
    hashes: NDArray[np.uint64] = (words[starts] & _FIRST_BYTES.take(lengths, mode="clip")) * _ODD
    longer = np.flatnonzero(lengths > _WORD)
    for offset in range(_WORD, _VECTORIZED_BYTES, _WORD):
        left, mixed = lengths[longer] - offset, hashes[longer]
        word = words[starts[longer] + offset] & _FIRST_BYTES.take(left, mode="clip")
        hashes[longer] = (mixed ^ mixed >> np.uint64(32) ^ word) * _ODD
        longer = longer[left > _WORD]
    spans = zip(starts[longer].tolist(), lengths[longer].tolist(), strict=True)
    hashes[longer] = np.array([hash(text[start : start + length]) for start, length in spans], np.int64).view(np.uint64)
    return hashes
