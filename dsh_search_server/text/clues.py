"""Turns a question into the clues that `any` looks for: its telling words, in all their inflections."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dsh_search_server.text.english import CONTRACTIONS, NEGATED, STOP_WORDS, inflections
from dsh_search_server.text.query import Term, Words

_MOST_CLUES = 32
_LONGEST_COMPOUND = 3


class Clue(NamedTuple):
    """Any one of the terms counts as finding the clue."""

    terms: tuple[Term, ...]
    required: bool = False


def clues_in(terms: Sequence[Term]) -> list[Clue]:
    *others, last = terms
    clues = dict.fromkeys(clue for term in others for clue in _clues(term))
    # Beside other clues, one or two letters are too few to stand for every word that starts with them.
    if (clues and last.length <= 2) or (others and last.whole[0] in STOP_WORDS and len(last.whole) == 1):
        last = last._replace(unfinished=False)
    clues |= dict.fromkeys(_clues(last))
    if not clues:  # A query of nothing but small words means those words.
        clues = dict.fromkeys(Clue((term,)) for term in (*others, last))
    if len(clues) <= _MOST_CLUES:
        return list(clues)
    return sorted(clues, key=lambda clue: (not clue.required, -clue.terms[0].length))[:_MOST_CLUES]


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
    elif (len(words) == 1 and words[0] in STOP_WORDS) or (words[1:] == ("t",) and words[0] in NEGATED):
        return
    else:
        forms = (form for form in _forms(term) if not (term.unfinished and form.whole[-1].startswith(words[-1])))
        yield Clue(tuple(dict.fromkeys([term, *forms])))


def _forms(term: Term) -> Iterator[Term]:
    """Inflect the last word, or the last part of a name."""
    last = term.parts[-1]
    if len(term.parts) <= _LONGEST_COMPOUND:
        for form in inflections(last):
            yield Term((*term.whole[:-1], term.whole[-1].removesuffix(last) + form), (*term.parts[:-1], form))


def _plain(words: Words) -> Term:
    return Term(words, words)
