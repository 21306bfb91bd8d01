"""Looks for the whole query as a phrase, which is what puts a pasted error or a remembered sentence first."""

from collections.abc import Iterator
from typing import NamedTuple

from dsh_search_server.search import tuning
from dsh_search_server.search.filters.scope import Scope
from dsh_search_server.search.query.words import Analysis
from dsh_search_server.search.reader.database import Integers, Mask
from dsh_search_server.storage.starts import is_indexed
from dsh_search_server.text.characters import MARKER
from dsh_search_server.text.morphology import STOP_WORDS
from dsh_search_server.text.query import Phrase, Term, Tokens


class PhraseRows(NamedTuple):
    """The rows that hold one version of the phrase."""

    rows: Integers
    size: float  # Its words beyond the first, less if it is not quite what was typed.
    is_exact: bool


def phrase_rows(scope: Scope, query: Analysis, among: Mask) -> list[PhraseRows]:
    if query.whole is None:
        return []
    exact = (Phrase(query.whole.whole),)
    versions = (version for version in _versions(scope, query) if _is_telling(version[0][0].tokens))
    found = (PhraseRows(scope.rows(own, among), size, own == exact) for own, size in versions)
    return [version for version in found if len(version.rows)]


def _versions(scope: Scope, query: Analysis) -> Iterator[tuple[tuple[Phrase, ...], float]]:
    whole = query.whole
    assert whole
    size, phrases = _size(whole), (Phrase(whole.whole),)
    *head, last = whole.whole
    if whole.unfinished and len(head) > 1:  # First, since only where it is can the others be.
        yield (Phrase(tuple(head)),), (size - 1) * tuning.UNFINISHED_PHRASE
    yield phrases, size
    if query.forgives and len(head) == 1 and (word := head[0] + last) in scope.reader.vocabulary:
        yield (Phrase((word,)),), size * tuning.JOINED_STRENGTH
    if whole.unfinished and not is_indexed(last):
        for completion in scope.frequencies.completions(last)[: tuning.PHRASE_COMPLETIONS]:
            if completion != last:
                yield (Phrase((*head, completion)),), size * tuning.COMPLETION_STRENGTH


def _is_telling(tokens: Tokens) -> bool:
    """Two words of which one is as small as `the`, or three such words, are slow to find and show nothing."""
    small = sum(token in STOP_WORDS or (len(token) == 1 and token.isalpha()) for token in tokens)
    return (len(tokens), small) not in ((2, 1), (2, 2), (3, 3))


def _size(term: Term) -> float:
    return max(1, sum(0.5 if token.startswith(MARKER) else 1 for token in term.whole) - 1)
