"""A text as terms see it, with the way back to offsets in its original spelling."""

import unicodedata
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from dsh_search_server.text.folding import FOREIGN, Memo, fold, fold_foreign, is_unspaced
from dsh_search_server.text.tokens import is_hump

Span = tuple[int, int]


def _joins_previous(character: str) -> bool:
    first = unicodedata.normalize("NFKC", character)[0]
    return unicodedata.category(first)[0] == "M" or "\u1160" <= first <= "\u11ff"


_JOINS: Memo[str, bool] = Memo(_joins_previous)
_IRREGULAR: Memo[str, bool] = Memo(lambda c: _JOINS[c] or len(fold_foreign(c)) != 1)
_STANDS_ALONE: Memo[str, bool] = Memo(lambda c: c in " \n" or is_unspaced(c))


class _Anchor(NamedTuple):
    """One of the few clusters of characters whose length folding changes."""

    folded_start: int
    folded_end: int
    start: int
    end: int


class Folded:
    def __init__(self, original: str) -> None:
        folded = fold(original)
        self.cased, self.text = folded.decode(), folded.lower().decode()
        self._anchors = [] if original.isascii() else _anchors(original)

    def is_edge(self, position: int) -> bool:
        """Tell whether a word, or a part of a name, starts or ends here."""
        if not 0 < position < len(self.text):
            return True
        before, after = self.text[position - 1], self.text[position]
        if after in "+#":
            return False
        if _STANDS_ALONE[before] or _STANDS_ALONE[after] or before in "+#":
            return True
        return self.cased[position] != after and is_hump(self.cased, position)

    def to_original(self, span: Span) -> Span:
        """Widen a span that starts or ends within a cluster."""
        if not self._anchors:
            return span
        start, end = span
        if first := self._anchor_at(start):
            start = first.start if start < first.folded_end else start - first.folded_end + first.end
        if last := self._anchor_at(end - 1):
            end = last.end + max(0, end - last.folded_end)
        return start, end

    def from_original(self, position: int) -> int:
        if count := bisect_left(self._anchors, position, key=lambda anchor: anchor.start):
            anchor = self._anchors[count - 1]
            return anchor.folded_end + max(0, position - anchor.end)
        return position

    def _anchor_at(self, position: int) -> _Anchor | None:
        count = bisect_right(self._anchors, position, key=lambda anchor: anchor.folded_start)
        return self._anchors[count - 1] if count else None


def _anchors(text: str) -> list[_Anchor]:
    if not any(map(_IRREGULAR.__getitem__, set("".join(FOREIGN.findall(text))))):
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
            anchors.append(_Anchor(start + shift, start + shift + length, start, end))
            shift += length - (end - start)
    return anchors
