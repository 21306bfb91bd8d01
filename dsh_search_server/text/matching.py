"""Finds a query's terms in a text, as offsets into its original spelling."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate

from dsh_search_server.text.folding import FOREIGN, MARKER, Memo, fold, fold_foreign, is_unspaced
from dsh_search_server.text.query import Term
from dsh_search_server.text.tokens import is_hump

Span = tuple[int, int]


def _joins_previous(character: str) -> bool:
    first = unicodedata.normalize("NFKC", character)[0]
    return unicodedata.category(first)[0] == "M" or "\u1160" <= first <= "\u11ff"


_JOINS: Memo[str, bool] = Memo(_joins_previous)
_IRREGULAR: Memo[str, bool] = Memo(lambda c: _JOINS[c] or len(fold_foreign(c)) != 1)
_STANDS_ALONE: Memo[str, bool] = Memo(lambda c: c in " \n" or is_unspaced(c))


class Folded:
    """A text as terms see it, with the way back to the original."""

    def __init__(self, original: str) -> None:
        self.original = original
        self._cased = fold(original)
        self.text = self._cased.encode().lower().decode()

    def is_edge(self, position: int) -> bool:
        """Tell whether a word, or a part of a name, starts or ends here."""
        if not 0 < position < len(self.text):
            return True
        before, after = self.text[position - 1], self.text[position]
        if after in "+#":
            return False
        return (
            _STANDS_ALONE[before]
            or _STANDS_ALONE[after]
            or before in "+#"
            or (self._cased[position] != after and is_hump(self._cased, position))
        )

    def to_original(self, span: Span) -> Span:
        start, end = span
        if not self._anchors:
            return span
        return self._map(start, bisect_right(self._anchors, start, key=_folded_start), 0), self._map(
            end, bisect_right(self._anchors, end - 1, key=_folded_start), 1
        )

    def _map(self, position: int, after: int, side: int) -> int:
        if not after:
            return position
        (_, folded_end), original = self._anchors[after - 1]
        return original[side] if position < folded_end else original[1] + position - folded_end

    def from_original(self, position: int) -> int:
        after = bisect_left(self._anchors, position, key=lambda anchor: anchor[1][0])
        if not after:
            return position
        (_, folded_end), (_, end) = self._anchors[after - 1]
        return folded_end + max(0, position - end)

    @cached_property
    def _anchors(self) -> list[tuple[Span, Span]]:
        """Pair the folded and original spans of the few clusters that do not fold one to one."""
        text = self.original
        if text.isascii() or not any(map(_IRREGULAR.__getitem__, set("".join(FOREIGN.findall(text))))):
            return []
        clusters: list[Span] = []
        for run in FOREIGN.finditer(text):
            for position, character in enumerate(run[0], run.start()):
                if _IRREGULAR[character]:
                    start = max(0, position - _JOINS[character])
                    if clusters and clusters[-1][1] > start:
                        start = clusters.pop()[0]
                    clusters.append((start, position + 1))
        anchors, shift = [], 0
        for start, end in clusters:
            length = len(FOREIGN.sub(lambda run: fold_foreign(run[0]), text[start:end]))
            if length != end - start:
                anchors.append(((start + shift, start + shift + length), (start, end)))
                shift += length - (end - start)
        return anchors


def _folded_start(anchor: tuple[Span, Span]) -> int:
    return anchor[0][0]


class Pattern:
    """Finds any one of some terms."""

    def __init__(self, terms: Sequence[Term], weight: float = 1) -> None:
        self.weight = weight
        # Longest first, so that a regular expression prefers `moved` to `move`.
        self._terms = sorted(terms, key=lambda term: -len(_letters(term.whole)))

    @cached_property
    def _search(self) -> re.Pattern[str]:
        spellings = ("[ \n]*".join(re.escape(w.lstrip(MARKER)) for w in t.parts) for t in self._terms)
        return re.compile("|".join(spellings))

    @cached_property
    def _shapes(self) -> dict[str, tuple[bool, set[int]]]:
        """For each term's letters: whether it is unfinished, and after how many of them a word must end."""
        return {
            _letters(t.whole): (t.unfinished, set(accumulate(len(w.lstrip(MARKER)) for w in t.whole[:-1])))
            for t in reversed(self._terms)
        }

    def frequency(self, folded: Folded) -> int:
        """Count cheaply, and too high rather than too low."""
        return folded.text.count(max(self._terms[-1].parts, key=len).lstrip(MARKER)[:4])

    def find(self, folded: Folded, start: int = 0, end: int | None = None) -> Iterator[Span]:
        """Yield spans of the folded text that lie between `start` and `end`."""
        search, is_edge = self._search.search, folded.is_edge
        end = len(folded.text) if end is None else end
        while match := search(folded.text, start, end):
            first, last = match.span()
            start = first + 1
            if not is_edge(first):
                continue
            words = match[0].split()
            unfinished, word_ends = self._shapes["".join(words)]
            while unfinished and not is_edge(last):
                last += 1
            if is_edge(last) and _words_end(folded, first, match[0], word_ends - set(accumulate(map(len, words)))):
                yield first, last
                start = last


def _letters(words: Sequence[str]) -> str:
    return "".join(words).replace(MARKER, "")


def _words_end(folded: Folded, start: int, matched: str, after_letters: set[int]) -> bool:
    """Check that words of the term which the text does not part by spaces are parted in another way."""
    if not after_letters:
        return True
    letter_ends = [position for position, letter in enumerate(matched, start + 1) if letter not in " \n"]
    return all(folded.is_edge(letter_ends[count - 1]) for count in after_letters)
