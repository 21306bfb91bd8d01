"""Turns a question into the clues that `any` looks for: its telling words, in all their inflections."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dsh_search_server.text.english import CONTRACTIONS, STOP_WORDS, inflections
from dsh_search_server.text.query import Term, Words

_MOST_CLUES = 32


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
    elif len(words) == 2 and words[1] in CONTRACTIONS:
        yield from _clues(_plain(words[:1]))
    elif words[1:] == ("t",) or (len(words) == 1 and words[0] in STOP_WORDS):
        return
    elif term.unfinished:
        # One or two letters say too little yet to be worth a look at every word that starts with them.
        if len(words) > 1 or len(words[0]) > 2:
            others = [form for form in inflections(words[-1]) if not form.startswith(words[-1])]
            yield Clue((term, *(_plain((*words[:-1], form)) for form in others if len(words) == 1)))
    elif len(words) == 1 and term.parts == words:
        yield Clue(tuple(_plain((form,)) for form in inflections(words[0])))
    else:
        yield Clue((term,))


def _plain(words: Words) -> Term:
    return Term(words, words)
