"""Terms as FTS5 expressions, and the same test made directly on a document's tokens.

Every word is quoted, and folding has left no quote in one, so a query can never be FTS5 syntax.
"""

from collections.abc import Iterable, Sequence

from dsh_search_server.text.query import Term, Words
from dsh_search_server.text.tokens import token_streams

# FTS5 holds a page of every segment for every word, so a long query goes to it in part.
_MOST_WORDS = 32


def any_of(terms: Iterable[Term]) -> str:
    phrases = (_phrase(words, term.unfinished) for term in terms for words in term.spellings)
    return "(" + " OR ".join(phrases) + ")"


def _phrase(words: Words, unfinished: bool) -> str:
    return '"' + " ".join(words) + ('"*' if unfinished else '"')


def all_of(terms: Iterable[Term]) -> str:
    return "(" + " AND ".join(any_of([term]) for term in terms) + ")"


def shortened(terms: Sequence[Term]) -> Sequence[Term]:
    """Return terms that match all that these do, within FTS5's share of a query."""
    if sum(len(term.parts) for term in terms) <= _MOST_WORDS:
        return terms
    kept, room = [], _MOST_WORDS
    for term in sorted(terms, key=lambda term: -max(map(len, term.whole))):
        if room > 0:
            kept.append(term if len(term.parts) <= room else Term(term.whole[:room], term.parts[:room]))
            room -= len(term.parts)
    return kept


def to_first_letter(term: Term) -> Term:
    """Widen an unfinished word to its first letter, the one prefix that has an index of its own."""
    if not term.unfinished:
        return term
    whole, parts = ((*words[:-1], words[-1][0]) for words in (term.whole, term.parts))
    return term._replace(whole=whole, parts=parts)


class TextTest:
    def __init__(self, terms: Sequence[Term]) -> None:
        self._needles = [
            [f" {' '.join(words)}{'' if term.unfinished else ' '}".encode() for words in term.spellings]
            for term in reversed(terms)
        ]

    def passes(self, texts: Iterable[str]) -> bool:
        # The bar keeps a phrase from running on from one stream into the next.
        streams = b" | ".join(stream for text in texts if text for stream in token_streams(text))
        tokens = b" %b " % b" ".join(streams.lower().split())
        return all(any(needle in tokens for needle in spellings) for spellings in self._needles)
