"""Terms as FTS5 expressions, and the same test made directly on a text's tokens.

Every word is quoted, and folding has left no quote in one, so a query can never be FTS5 syntax.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

from dsh_search_server.text.english import STOP_WORDS
from dsh_search_server.text.query import Term, Words
from dsh_search_server.text.tokens import tokens

# FTS5 holds a page of every segment for every word, so a long query goes to it in part.
_MOST_WORDS = 32
_OUTLINE_TERMS = 4
_LONG_PREFIX = re.compile(r'[^ "]{2}"\*')
_LONG_PHRASE = re.compile(r'"[^" )*]+ [^" ]+ [^"]')


def any_of(terms: Iterable[Term]) -> str:
    return "(" + " OR ".join(_phrase(words, term.unfinished) for term in terms for words in term.spellings) + ")"


def all_of(terms: Iterable[Term]) -> str:
    return "(" + " AND ".join(any_of([term]) for term in terms) + ")"


def _phrase(words: Words, unfinished: bool) -> str:
    return '"' + " ".join(words) + ('"*' if unfinished else '"')


def reads_whole_shelf(expression: str) -> bool:
    """Tell whether FTS5 is likely to do much the same work whatever rowids are asked for.

    It merges a prefix's lists whole, and runs past the end of a range until the next match of a rare phrase.
    """
    return bool(_LONG_PREFIX.search(expression) or _LONG_PHRASE.search(expression))


def searchable(text: str) -> bytes:
    """Spell a text's tokens for `Condition.holds`."""
    spelled = b" %b " % tokens(text).lower().replace(b"\n", b" ")
    while b"  " in spelled:  # Splitting would take twenty times a huge text's size.
        spelled = spelled.replace(b"  ", b" ")
    return spelled


class Condition:
    """Terms that must all match. `rough` is quick but may match more; `exact` is None if it is too long."""

    def __init__(self, terms: Sequence[Term], is_phrase: bool = False) -> None:
        self.terms, self.is_phrase = list(dict.fromkeys(terms)), is_phrase
        self.prefix = terms[-1].parts[-1]
        is_short = sum(len(term.parts) for term in self.terms) <= _MOST_WORDS
        self.exact = all_of(self.terms) if is_short else None
        self.rough = all_of(map(_to_first_letter, self.terms if is_short else _shortened(self.terms)))
        self._needles = [
            [f" {' '.join(words)}{'' if term.unfinished else ' '}".encode() for words in term.spellings]
            for term in reversed(self.terms)
        ]
        self._implied: WeakKeyDictionary[Condition, bool] = WeakKeyDictionary()

    @cached_property
    def outline(self) -> "Condition":
        """Keep the few terms that are likeliest to be rare."""
        telling = [term for term in self.terms if len(term.whole) > 1 or term.whole[0] not in STOP_WORDS]
        finished = [term for term in telling if not term.unfinished]
        kept = finished if len(finished) > 1 else telling if len(telling) > 1 else self.terms
        return Condition(sorted(kept, key=lambda term: -term.length)[:_OUTLINE_TERMS])

    def holds(self, text: bytes) -> bool:
        return all(any(needle in text for needle in spellings) for spellings in self._needles)

    def implies(self, other: "Condition") -> bool:
        """Tell whether all that meets this condition must meet the other."""
        if other not in self._implied:
            self._implied[other] = len(other.terms) <= _MOST_WORDS and all(
                any(all(any(wanted in mine for wanted in theirs) for mine in ours) for ours in self._needles)
                for theirs in other._needles
            )
        return self._implied[other]


def _shortened(terms: Sequence[Term]) -> list[Term]:
    kept, room = [], _MOST_WORDS
    for term in sorted(terms, key=lambda term: -max(map(len, term.whole))):
        if room > 0:
            kept.append(term if len(term.parts) <= room else _first_words(term, room))
            room -= len(term.parts)
    return kept


def _first_words(term: Term, count: int) -> Term:
    count = max(1, min(count, len(term.whole) - 1))
    return Term(term.whole[:count], term.parts[:count], unfinished=term.unfinished and len(term.whole) == 1)


def _to_first_letter(term: Term) -> Term:
    """Widen an unfinished word to its first letter, the one prefix that has an index of its own."""
    if not term.unfinished:
        return term
    parts = (*term.parts[:-1], term.parts[-1][0])
    # A name that has got as far as its second part is a rare prefix as it stands.
    is_name = term.whole[-1] != term.parts[-1]
    return term._replace(whole=term.whole if is_name else (*term.whole[:-1], parts[-1]), parts=parts)
