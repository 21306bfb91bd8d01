import pytest

from tests.support.logs import said
from tests.support.searching import marked

FILLER = "lorem ipsum dolor " * 40


def hit_in(root, start, text, query, **params):
    said(root, "s1", text)
    [hit] = start().hits("s1", query, **params)
    assert len(hit["snippet"]) <= 240
    return hit


def test_it_comes_from_where_the_words_are_adjacent(root, start):
    hit = hit_in(root, start, f"cache of a miss {FILLER} the real cache miss here {FILLER}", "cache miss")
    assert "the real cache miss here" in hit["snippet"]
    assert marked(hit) == ["cache", "miss"]


def test_it_shows_as_many_terms_as_fit_however_often_one_occurs_first(root, start):
    text = f"{'alpha ' * 500} {FILLER} beta {FILLER} gamma then alpha and beta {FILLER}"
    assert marked(hit_in(root, start, text, "alpha beta gamma")) == ["gamma", "alpha", "beta"]


def test_it_is_one_clean_line_in_the_original_spelling(root, start):
    hit = hit_in(root, start, "Ünïcode\r\n\t\x1b[31mTEXT\x1b[0m\x07\u202e\u2028 ends", "text")
    assert (hit["snippet"], marked(hit)) == ("Ünïcode TEXT ends", ["TEXT"])


@pytest.mark.parametrize("grapheme", ["👩‍👩‍👧", "e\u0301\u0323.", "🇳🇿", "น้ำ"])
def test_it_is_cut_between_graphemes(root, start, grapheme):
    hit = hit_in(root, start, f"{grapheme * 200}-heron-{grapheme * 200}", "heron")
    assert marked(hit) == ["heron"]
    assert hit["snippet"].replace(grapheme, "").strip(".e\u0301\u0323") == "-heron-"
    assert hit["snippet"][0] in (grapheme[0], ".")


def test_a_phrase_longer_than_the_snippet_is_highlighted_as_far_as_it_shows(root, start):
    phrase = " ".join(f"w{number}" for number in range(150))
    hit = hit_in(root, start, f"{FILLER}{phrase}", phrase, match="phrase")
    assert marked(hit) == [hit["snippet"]]
    assert phrase.startswith(hit["snippet"])


def test_read_keeps_line_breaks_and_cuts_a_long_text_around_the_match(root, start):
    said(root, "s1", "one\r\n  two", f"{FILLER * 1000}\nheron\n")
    short, long = start().request("session/read", sessionId="s1", seq=1, before=1, query="heron")["items"]
    assert (short["text"], short["truncated"]) == ("one\n  two", False)
    assert (long["truncated"], marked(long)) == (True, ["heron"])
    assert 63_000 < len(long["text"]) <= 64_000
