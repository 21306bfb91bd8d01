"""The quick ways of folding and finding, against the plain ones."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_search_server.text import folding, patterns
from dsh_search_server.text.characters import fold_characters
from dsh_search_server.text.folded import Folded
from dsh_search_server.text.folding import fold, run_bounds
from dsh_search_server.text.query import parse


def test_a_character_that_is_in_no_run_would_fold_to_a_space():
    skipped = [character for character in map(chr, range(0x80, 0x3000)) if not run_bounds(character)]
    assert set("→─│—“’") <= set(skipped)
    assert set(map(fold_characters, skipped)) == {b" "}


def test_a_run_may_cross_from_one_block_to_the_next():
    start = folding._BLOCK - 1
    assert run_bounds("a" * start + "连接→é") == [start, start + 2, start + 3, start + 4]


@given(st.text("aB1 ?→—│é\u0301连接✅", max_size=30))
def test_words_are_found_where_they_stand_among_symbols(text):
    folded = Folded(text)
    assert folded.cased.split() == fold_characters(text).replace(b"?", b" ").split()
    for word in re.finditer(rb"\S+", folded.cased):
        assert fold(text[slice(*folded.to_original(word.span()))]).split() == [word[0]]


@given(
    st.lists(
        st.sampled_from(["an", "ban", "Ant", "toAn", "AN", "c++an", "a1", " ", "\n", "_", "连", "🚀"]), max_size=40
    ),
    st.sampled_from(["a", "an", "n", "an_a", "toAn", "1", "连连"]),
    st.booleans(),
)
def test_the_sieve_loses_no_match(pieces, query, prefix):
    [term], found = parse(query, prefix), []
    for misses in (0, 1000):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(patterns, "_FEW_MISSES", misses)
            found.append(patterns.Pattern(term.phrases).find(Folded("".join(pieces)), most=100))
    assert found[0] == found[1]


@pytest.mark.parametrize("place", [3, 10, 40, 99])
def test_a_long_phrase_is_found_among_many_that_start_alike(place):
    words = ["00"] * 100
    words[place] = "ff"
    [term], before = parse(f'"{" ".join(words)}"'), "00, " * 2000 + "end\n"
    folded = Folded(before + " 🚀 ".join(words) + " 00")
    [span] = patterns.Pattern(term.phrases).find(folded, most=10)
    assert folded.to_original(span) == (len(before), len(folded.original) - len(" 00"))
