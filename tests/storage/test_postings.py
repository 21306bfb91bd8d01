"""Posting lists and bitmaps, against plain counting."""

from collections import Counter
from itertools import pairwise, product
from string import ascii_lowercase

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_search_server.storage import terms
from dsh_search_server.storage.damage import Damage
from dsh_search_server.storage.packing import pack_apart, pack_together, unpack_apart, unpack_together
from dsh_search_server.storage.postings import MOST_ROWS, PostingBuffer, PostingLists
from dsh_search_server.storage.starts import is_indexed, pack_starts, unpack_start
from dsh_search_server.text.morphology import STOP_WORDS

SHORT = "a ab abc abcd the with 1 07 123 1a ¤ ¤资 ¤料 ¤ล §🚀 é ошибка eightchr"
TOKENS = [*SHORT.split(), "x" * 32, "x" * 33, "x" * 70]
ROWS = st.lists(
    st.tuples(st.lists(st.sampled_from(TOKENS), max_size=12), st.sampled_from([" ", "\n", "   "]), st.booleans()),
    min_size=1,
    max_size=6,
)


def inverted(rows):
    buffer = PostingBuffer()
    texts = [gap.join(tokens).encode() for tokens, gap, _ in rows]
    for lists, _ in terms.invert(texts, np.array([is_counted for *_, is_counted in rows])):
        buffer.add(lists, 0)
    return buffer.merged()


def by_term(lists):
    own = [lists.rows[start:end].tolist() for start, end in pairwise(lists.bounds)]
    return dict(zip(lists.terms.decode().split(), own, strict=True))


def pair_of(first, second):
    return "¤" not in (first, second) and terms.term_of((first, second))


@settings(max_examples=100)
@given(ROWS)
def test_postings_agree_with_counting(rows):
    found = by_term(inverted(rows))

    expected = {}
    for row, (tokens, _, is_counted) in enumerate(rows):
        for term, count in Counter([*tokens, *filter(None, map(pair_of, tokens, tokens[1:]))]).items():
            expected.setdefault(term, []).extend([row] * (count if is_counted and term not in STOP_WORDS else 1))
    assert found == expected
    assert list(found) == sorted(found)


@settings(max_examples=100)
@given(ROWS, st.sampled_from([1, 5, 40]))
def test_a_long_row_loses_no_term_and_is_cut_alike_in_any_batch(rows, piece):
    uncut = by_term(inverted(rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(terms, "_PIECE", piece)
        found, alone = by_term(inverted(rows)), by_term(inverted(rows[-1:]))

    assert {term: set(own) for term, own in found.items()} == {term: set(own) for term, own in uncut.items()}
    last = len(rows) - 1
    assert {term: [0] * own.count(last) for term, own in found.items() if last in own} == alone


@settings(max_examples=50)
@given(ROWS)
def test_a_bitmap_has_the_rows_with_a_token_that_starts_so(rows):
    lists = inverted(rows)
    bitmaps = dict(pack_starts(lists.terms.decode().split(), lists, len(rows)))

    for start in filter(
        is_indexed, {token[:length] for tokens, *_ in rows for token in tokens for length in (1, 2, 3)}
    ):
        expected = [any(token.startswith(start) for token in tokens) for tokens, *_ in rows]
        assert unpack_start(bitmaps[start], len(rows)).tolist() == expected


def test_words_that_differ_in_a_few_late_letters_are_different_terms():
    words = [f"customs{a}for{b}for{c}" for a, b, c in product(ascii_lowercase, repeat=3)]
    assert set(by_term(inverted([(words, " ", True)]))) == set(words)


def lists_of(rows):
    names = b" ".join(b"t%d" % number for number in range(len(rows)))
    return PostingLists(names, np.array(list(map(len, rows))), np.concatenate(rows).astype(np.uint16))


@settings(max_examples=50)
@given(st.lists(st.lists(st.integers(0, MOST_ROWS - 1), min_size=1, max_size=80).map(sorted), min_size=1, max_size=5))
def test_lists_come_back_as_they_were_packed(rows):
    lists, firsts = lists_of(rows), [5 + 2**33 * (number % 2) for number in range(len(rows))]

    assert by_term(unpack_together(pack_together(lists))) == by_term(lists)
    unpacked = unpack_apart(lists.sizes.tolist(), list(pack_apart(lists)), firsts, MOST_ROWS)
    assert unpacked.tolist() == [first + row for first, own in zip(firsts, rows, strict=True) for row in own]


@pytest.mark.parametrize("size", [3, 5000])
def test_a_list_that_has_lost_its_end_is_damage(size):
    [blob] = pack_apart(lists_of([range(0, 7 * size, 7)]))
    with pytest.raises(Damage):
        unpack_apart([size], [blob[:-1]], [1], MOST_ROWS)
