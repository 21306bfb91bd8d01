"""Finds the postings of some rows with numpy. A Python object for each token would cost twice the time.

Every token is a term. So are two in a row, if both are characters of an unspaced script or both are small numbers:
most Chinese words and versions are such pairs, and either half alone is in a great many rows.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from dsh_search_server.storage.arrays import Integers, differs, sorting
from dsh_search_server.storage.postings import PostingLists
from dsh_search_server.text.characters import MARKER
from dsh_search_server.text.morphology import STOP_WORDS
from dsh_search_server.text.query import Tokens

Hashes = NDArray[np.uint64]

_PIECE = 1 << 18  # Small enough for its arrays to stay in the processor's cache.
_PLACE_BITS = 20
_WORD = 8
_TWO_TOKENS = re.compile(rb"(\S*)\s*\S*")
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(_WORD + 1)], np.uint64)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_VECTORIZED_BYTES = 32

# Stop words are scored only in a query of nothing else, so their many repeats are left out. A table finds them.
_STOP_HASHES = np.array(sorted(word for word in STOP_WORDS if len(word) <= _WORD), f"S{_WORD}").view("<u8") * _ODD
_STOP_SHIFT, _STOP_WORD_AT = np.uint64(47), np.zeros(1 << 17, np.uint64)
_STOP_WORD_AT[_STOP_HASHES >> _STOP_SHIFT] = _STOP_HASHES

_JOINER = "."
_SMALL_NUMBERS = frozenset(f"{number:0{width}}" for width in (1, 2) for number in range(10**width))
# By a token's first two bytes. A character has more, and a small number has no more.
_SORT_OF_PAIR, _CHARACTER, _NUMBER = np.zeros(1 << 16, np.uint8), 1, 2
_SORT_OF_PAIR[int.from_bytes(MARKER.encode(), "little")] = _CHARACTER
_SORT_OF_PAIR[[int.from_bytes(number.encode(), "little") for number in _SMALL_NUMBERS]] = _NUMBER


def term_of(tokens: Tokens) -> str | None:
    """Return the term whose postings are those of these tokens, if there is one."""
    is_pair = len(tokens) == 2 and (_SMALL_NUMBERS.issuperset(tokens) or all(t.startswith(MARKER) for t in tokens))
    return _JOINER.join(tokens) if len(tokens) == 1 or is_pair else None


def invert(rows: Sequence[bytes], is_counted: NDArray[np.bool_]) -> Iterator[tuple[PostingLists, Integers]]:
    """For each piece of the text, yield its lists and how many terms each row has in it, repeats and all."""
    text = b" ".join([b"", *rows, b" " * _WORD])
    row_ends, first = np.cumsum([len(row) + 1 for row in rows]), 0
    while rows and first < row_ends[-1]:
        # Only a row that fills a piece is cut, so that a row gives the same postings in any batch.
        whole_rows = row_ends[(first < row_ends) & (row_ends <= first + _PIECE)]
        ahead = _TWO_TOKENS.match(text, whole_rows[-1] if len(whole_rows) else first + _PIECE, row_ends[-1])
        assert ahead
        is_space = np.frombuffer(text, np.uint8, ahead.end() + 1 - first, first) <= ord(" ")
        edges = np.flatnonzero(is_space[1:] != is_space[:-1]) + (first + 1)
        first = ahead.end(1)
        # The token after a piece is there only to end a pair.
        if count := int(edges[::2].searchsorted(first)):
            starts, lengths = edges[::2].copy(), edges[1::2] - edges[::2]
            yield _lists(text, starts, lengths, count, row_ends, is_counted)


def _lists(
    text: bytes, starts: Integers, lengths: Integers, count: int, row_ends: Integers, is_counted: NDArray[np.bool_]
) -> tuple[PostingLists, Integers]:
    rows = np.arange(len(row_ends), dtype=np.uint16).repeat(np.diff(starts.searchsorted(row_ends), prepend=0))
    heads, hashes = _hashes(text, starts, lengths)
    pairs = _pairs(heads, lengths, rows)
    # From here on there is an entry for each token and then for each pair, sorted so that equal terms are together.
    hashes = np.concatenate([hashes[:count], _mixed(hashes.take(pairs), hashes.take(pairs + 1))])
    order = sorting((hashes >> np.uint64(_PLACE_BITS)).view(np.int64), _PLACE_BITS)
    hashes, rows = hashes.take(order), np.concatenate([rows[:count], rows.take(pairs)]).take(order)
    is_new_term, may_repeat = differs(hashes), is_counted.take(rows)
    may_repeat &= _STOP_WORD_AT.take((hashes >> _STOP_SHIFT).view(np.int64)) != hashes
    postings = np.flatnonzero(is_new_term | differs(rows) | may_repeat)
    firsts = np.flatnonzero(is_new_term.take(postings))
    examples = order.take(postings.take(firsts))
    is_pair = examples >= count
    examples[is_pair] = pairs.take(examples[is_pair] - count)
    terms, sizes = _spelled(text, starts, lengths, examples, is_pair), np.diff(firsts, append=len(postings))
    return PostingLists(terms, sizes, rows.take(postings)), np.bincount(rows, minlength=len(row_ends))


def _pairs(heads: Hashes, lengths: Integers, rows: NDArray[np.uint16]) -> Integers:
    """Return the tokens that make a pair with the next."""
    sorts = _SORT_OF_PAIR.take(heads.astype(np.uint16))
    sorts *= (sorts == _CHARACTER) == (lengths > 2)
    return np.flatnonzero((sorts[1:] == sorts[:-1]) & (sorts[1:] > 0) & (rows[1:] == rows[:-1]))


def _hashes(text: bytes, starts: Integers, lengths: Integers) -> tuple[Hashes, Hashes]:
    """Return each token's first eight bytes, and a 64-bit hash of all of it."""
    words = np.ndarray(len(text) - _WORD + 1, "<u8", text, strides=(1,))  # Eight bytes from every offset.
    heads = words[starts] & _FIRST_BYTES.take(lengths, mode="clip")
    hashes, longer = heads * _ODD, np.flatnonzero(lengths > _WORD)
    for offset in range(_WORD, _VECTORIZED_BYTES, _WORD):
        left = lengths[longer] - offset
        hashes[longer] = _mixed(hashes[longer], words[starts[longer] + offset] & _FIRST_BYTES.take(left, mode="clip"))
        longer = longer[left > _WORD]
    spans = zip(starts[longer].tolist(), lengths[longer].tolist(), strict=True)
    hashes[longer] = np.array([hash(text[start : start + length]) for start, length in spans], np.int64).view(np.uint64)
    return heads, hashes


def _mixed(hashes: Hashes, more: Hashes) -> Hashes:
    """Multiplying carries a difference only upwards, so the high bits are brought down, twice."""
    hashes = (hashes ^ hashes >> np.uint64(32)) * _ODD
    return (hashes ^ hashes >> np.uint64(32) ^ more) * _ODD


def _spelled(text: bytes, starts: Integers, lengths: Integers, tokens: Integers, is_pair: NDArray[np.bool_]) -> bytes:
    """Copy out each token with the white space after it, which in a pair becomes the joiner."""
    both = np.stack([tokens, tokens + 1], axis=1)[np.stack([np.ones_like(is_pair), is_pair], axis=1)]
    sizes = lengths.take(both) + 1
    ends = sizes.cumsum()
    spelled = np.frombuffer(text, np.uint8).take((starts.take(both) - ends + sizes).repeat(sizes) + np.arange(ends[-1]))
    spelled[ends.take(np.flatnonzero(is_pair) + np.arange(np.count_nonzero(is_pair))) - 1] = ord(_JOINER)
    return bytes(spelled)
