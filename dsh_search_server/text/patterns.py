"""Finds a query's terms in a folded text, for snippets and highlights."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from dsh_search_server.text.folded import Folded, Span
from dsh_search_server.text.folding import MARKER
from dsh_search_server.text.query import Term

# Compiling a whole term at each keystroke would cost more than matching it, so only its start is sought that way.
_START_LETTERS = 4


class _Spelling(NamedTuple):
    # The term's parts, each with whether a word must end after it. Within a name, the text need not show where.
    steps: list[tuple[str, bool]]
    unfinished: bool

    @classmethod
    def of(cls, term: Term) -> "_Spelling":
        parts = [part.lstrip(MARKER) for part in term.parts]
        word_ends = set(accumulate(len(word.lstrip(MARKER)) for word in term.whole))
        ends = [end in word_ends for end in accumulate(map(len, parts))]
        ends[-1] = not term.unfinished
        return cls(list(zip(parts, ends, strict=True)), term.unfinished)

    def start(self) -> str:
        return re.escape(self.steps[0][0][:_START_LETTERS])

    def cased_start(self) -> str:
        """Spell the start for the cased text, so as to pass over most places in the middle of a word."""
        letters, must_end = self.steps[0]
        first, rest = letters[0], re.escape(letters[1:_START_LETTERS])
        if not first.isascii():
            return re.escape(first)
        ending = "(?![a-z])" if must_end and len(letters) <= _START_LETTERS and letters.isalnum() else ""
        return f"[{first}{first.upper()}](?<![A-Za-z0-9]{first})(?i:{rest}){ending * letters.isascii()}"

    def end(self, folded: Folded, position: int) -> int:
        """Return where the term ends if it starts at `position`, and otherwise 0."""
        text = folded.text
        for letters, must_end in self.steps:
            while text.startswith((" ", "\n"), position):
                position += 1
            if not text.startswith(letters, position):
                return 0
            position += len(letters)
            if must_end and not folded.is_edge(position):
                return 0
        while self.unfinished and not folded.is_edge(position):
            position += 1
        return position


class Pattern:
    """Finds any one of some terms."""

    def __init__(self, terms: Sequence[Term], weight: float = 1) -> None:
        self.weight = weight
        self._terms = terms

    @cached_property
    def _spellings(self) -> list[_Spelling]:
        return [_Spelling.of(term) for term in self._terms]

    @cached_property
    def _starts(self) -> tuple[re.Pattern[str], bool]:
        """Return the expression, and whether it is for the cased text. A plain start is found far faster."""
        is_short = any(len(spelling.steps[0][0].encode()) < 3 for spelling in self._spellings)
        starts = (spelling.cased_start() if is_short else spelling.start() for spelling in self._spellings)
        return re.compile("|".join(dict.fromkeys(starts))), is_short

    def find(self, folded: Folded, start: int = 0, end: int | None = None) -> Iterator[Span]:
        """Yield the spans of the folded text that start between `start` and `end`."""
        text, spellings, (starts, is_cased) = folded.text, self._spellings, self._starts
        position, end = start, len(text) if end is None else end
        while match := starts.search(folded.cased if is_cased else text, position, end):
            first = match.start()
            position = first + 1
            if folded.is_edge(first):
                for spelling in spellings:
                    if text.startswith(spelling.steps[0][0], first) and (last := spelling.end(folded, first)):
                        yield first, last
                        position = last
                        break
