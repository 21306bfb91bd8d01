"""Splits what a person typed into terms. Nothing in it is ever an operator."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from dsh_search_server.logs.records import scrub
from dsh_search_server.text.blobs import blank_blobs
from dsh_search_server.text.cleaning import strip_escapes
from dsh_search_server.text.folding import MARKER, fold_to_tokens
from dsh_search_server.text.tokens import name_parts

Words = tuple[str, ...]

# Keyboards and input methods turn straight quotes into the other kinds unasked.
_PIECE = re.compile(r'["“”„＂]([^"“”„＂]*)["“”＂]|((?:[^\s"“”„＂]|["“”„＂](?![^"“”„＂]*["“”＂]))+)')


class Term(NamedTuple):
    """Words that must stand together. The last may be only the start of a word, if `unfinished`."""

    whole: Words
    parts: Words
    quoted: bool = False
    unfinished: bool = False

    @property
    def spellings(self) -> tuple[Words, ...]:
        return (self.whole,) if self.whole == self.parts else (self.whole, self.parts)

    @property
    def length(self) -> int:
        """A longer term is likelier to be rare."""
        return sum(map(len, self.whole))

    @property
    def unspaced(self) -> bool:
        return self.whole[-1].startswith(MARKER)


def parse(query: str, prefix: bool) -> list[Term]:
    text = blank_blobs(strip_escapes(scrub(query)).encode()).decode()
    terms = list(_terms(text))
    if prefix and terms and not terms[-1].quoted and not terms[-1].unspaced:
        terms[-1] = terms[-1]._replace(unfinished=True)
    return terms


def joined(terms: Sequence[Term]) -> Term:
    """Return the whole query as one term."""
    whole = tuple(word for term in terms for word in term.whole)
    parts = tuple(word for term in terms for word in term.parts)
    return Term(whole, parts, unfinished=terms[-1].unfinished)


def _terms(text: str) -> Iterator[Term]:
    for quoted, bare in _PIECE.findall(text):
        tokens = fold_to_tokens(quoted or bare).split()
        if quoted and tokens:
            yield _term(tokens, quoted=True)
        else:
            for _, run in groupby(tokens, lambda token: token.startswith(MARKER.encode())):
                yield _term(list(run), quoted=False)


def _term(tokens: list[bytes], quoted: bool) -> Term:
    whole = tuple(token.lower().decode() for token in tokens)
    parts = tuple(part.lower().decode() for token in tokens for part in name_parts(token))
    return Term(whole, parts, quoted)
