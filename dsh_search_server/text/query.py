"""Splits what a person typed into terms. Nothing in it is ever an operator."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from dsh_search_server.logs.records import scrub
from dsh_search_server.text.blobs import drop_blobs
from dsh_search_server.text.characters import EMOJI, MARKER
from dsh_search_server.text.cleaning import strip_escapes
from dsh_search_server.text.folded import Folded
from dsh_search_server.text.tokens import EMOJI_TOKEN, WORD_TOKEN, part_spans

Tokens = tuple[str, ...]

# Keyboards and input methods turn straight quotes into the other kinds unasked.
_PIECE = re.compile(r'["“”„＂]([^"“”„＂]*)["“”＂]|((?:[^\s"“”„＂]|["“”„＂](?![^"“”„＂]*["“”＂]))+)')
_V_BEFORE_VERSION = re.compile(r"(?<!\S)v (?=\d+ \d)")
_BEFORE_VERSION = re.compile(r"(?<!\d) (?=\d+ \d)")


class Phrase(NamedTuple):
    """Tokens that must stand together. If `unfinished`, the last need only start a token."""

    tokens: Tokens
    unfinished: bool = False

    @property
    def finished_tokens(self) -> Tokens:
        return self.tokens[:-1] if self.unfinished else self.tokens


class Term(NamedTuple):
    """A stretch of the query, in both readings."""

    typed: str
    whole: Tokens
    parts: Tokens
    quoted: bool = False
    unfinished: bool = False
    starred: bool = False

    @property
    def phrases(self) -> tuple[Phrase, ...]:
        """A text matches the term if it holds any of these. A version may have its `v` or not."""
        parts = _V_BEFORE_VERSION.sub("", " ".join(self.parts))
        readings = [" ".join(self.whole), parts, _BEFORE_VERSION.sub(" v ", parts) if " " in self.typed else parts]
        return tuple(Phrase(tuple(reading.split(" ")), self.unfinished) for reading in dict.fromkeys(readings))

    @property
    def unspaced(self) -> bool:
        return self.whole[-1].startswith(MARKER)

    @property
    def is_emoji(self) -> bool:
        return self.whole[0].startswith(EMOJI)


def parse(query: str, prefix: bool = False) -> list[Term]:
    terms = [term for piece in _PIECE.findall(drop_blobs(strip_escapes(scrub(query)))) for term in _terms(*piece)]
    if prefix and terms and not (terms[-1].quoted or terms[-1].unspaced or terms[-1].is_emoji):
        terms[-1] = terms[-1]._replace(unfinished=True)
    return terms


def joined(terms: Sequence[Term]) -> Term:
    """Return several terms as one. Emoji are no part of a phrase."""
    terms = [term for term in terms if not term.is_emoji] or terms[:1]
    whole = tuple(token for term in terms for token in term.whole)
    parts = tuple(token for term in terms for token in term.parts)
    return Term(" ".join(term.typed for term in terms), whole, parts, unfinished=terms[-1].unfinished)


def split_last(term: Term) -> tuple[Term, Term]:
    """Part a term's last token from those before it."""
    folded = Folded(term.typed)
    *head, last = WORD_TOKEN.finditer(folded.cased)
    return _term(folded, head), _term(folded, [last])._replace(unfinished=term.unfinished)


@lru_cache(maxsize=256)
def _terms(quoted: str, bare: str) -> tuple[Term, ...]:
    folded = Folded(quoted or bare)
    found = list(WORD_TOKEN.finditer(folded.cased))
    if quoted and found:
        return (_term(folded, found)._replace(typed=quoted, quoted=True),)
    runs = groupby(found, lambda token: token[0].startswith(MARKER.encode()))
    words = (_term(folded, list(run))._replace(starred=bare.endswith("*")) for _, run in runs)
    return *words, *(_term(folded, [token]) for token in EMOJI_TOKEN.finditer(folded.cased))


def _term(folded: Folded, found: list[re.Match[bytes]]) -> Term:
    start, end = folded.to_original((found[0].start(), found[-1].end()))
    whole = tuple(token[0].lower().decode() for token in found)
    parts = tuple(token[0][first:last].lower().decode() for token in found for first, last in part_spans(token[0]))
    return Term(folded.original[start:end], whole, parts)
