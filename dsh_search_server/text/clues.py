"""Turns a question into the clues that `any` looks for: its telling words, in all their inflections."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import Stemmer

from dsh_search_server.text.query import Term, Words

_MOST_CLUES = 32
STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can
    cannot could did do does doing during each for from had has have having he her here hers him his how i
    if in into is it its just may me might more most much my no nor not of off on once only or other our
    out over own same shall she should so some such than that the their them then there these they this
    those through to too under until up us very was we were what when where which while who whom whose why
    will with would you your""".split()  # noqa: SIM905
)
_CONTRACTIONS = frozenset({"s", "d", "ll", "m", "re", "ve"})
_ENDINGS = (
    "", "e", "s", "es", "ed", "ing", "ings", "y", "ies", "ied", "ying", "ion", "ions", "ate", "ated",
    "ation", "ations", "ment", "ments", "er", "al", "ity", "ive", "ly", "ful", "ness", "ance", "ence", "ency",
    "encies", "ent", "able",
)  # fmt: skip
_stem = Stemmer.Stemmer("english", 0).stemWord


class Clue(NamedTuple):
    """Any one of the terms counts as finding the clue."""

    terms: tuple[Term, ...]
    required: bool = False


def clues_in(terms: Sequence[Term]) -> list[Clue]:
    clues = dict.fromkeys(clue for term in terms for clue in _clues(term))
    if not clues:  # A query of nothing but small words means those words.
        clues = dict.fromkeys(Clue((term,)) for term in terms)
    if len(clues) <= _MOST_CLUES:
        return list(clues)
    return sorted(clues, key=lambda clue: (not clue.required, -len("".join(clue.terms[0].whole))))[:_MOST_CLUES]


def _clues(term: Term) -> Iterator[Clue]:
    words = term.whole
    if term.quoted:
        yield Clue((term,), required=True)
    elif term.unspaced:
        # Nothing shows where the words are. Most have two characters, or three letters and more in Thai.
        length = 3 if words[0][-1] < "\u1100" else 2
        for start in range(max(1, len(words) - length + 1)):
            yield Clue((_plain(words[start : start + length]),))
    elif len(words) == 2 and words[1] in _CONTRACTIONS:
        yield from _clues(_plain(words[:1]))
    elif words[1:] == ("t",) or (len(words) == 1 and words[0] in STOP_WORDS):
        return
    elif term.unfinished:
        # One or two letters say too little yet to be worth a look at every word that starts with them.
        if len(words) > 1 or len(words[0]) > 2:
            others = [form for form in _inflections(words[-1]) if not form.startswith(words[-1])]
            yield Clue((term, *(_plain((*words[:-1], form)) for form in others if len(words) == 1)))
    elif len(words) == 1 and term.parts == words:
        yield Clue(tuple(_plain((form,)) for form in _inflections(words[0])))
    else:
        yield Clue((term,))


def _plain(words: Words) -> Term:
    return Term(words, words)


@lru_cache(maxsize=1024)
def _inflections(word: str) -> list[str]:
    """Spell out the words with this word's stem, since the index holds words as they were written."""
    if not (word.isascii() and word.isalpha()):
        return [word]
    stem = _stem(word)
    bases = {stem, stem.rstrip("ei"), word}
    forms = {base + ending for base in bases for ending in _ENDINGS}
    forms |= {stem + stem[-1] + ending for ending in ("ed", "ing")}
    return sorted(form for form in forms if form == word or _stem(form) == stem)
