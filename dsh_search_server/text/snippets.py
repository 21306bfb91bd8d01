"""Chooses the stretch of a text that shows a match best, and what to highlight in it."""

import math
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from dsh_search_server.text.folded import Folded, Span
from dsh_search_server.text.patterns import Pattern

_LEAD = 50
_PIECE = 1 << 19
_LONGEST_PHRASE = 1 << 14
# How far back to look for a character that surely starts a grapheme. Flags pair up from the start of their run.
_LONGEST_CLUSTERS = 1000
_ENOUGH_PLACES = 32
_MOST_HIGHLIGHTS = 2000


class Highlighter(NamedTuple):
    patterns: Sequence[Pattern] = ()
    # The query's words side by side: where that occurs, it is what earned the rank.
    adjacent: Pattern | None = None


def best_excerpt(text: str, highlighter: Highlighter, width: int, clean: Callable[[str], str]) -> "Excerpt":
    """Work through a huge text in overlapping pieces, which bounds memory and often ends early."""
    best, step = None, _PIECE - 2 * max(width, _LONGEST_PHRASE)
    for start in range(0, len(text), step) if len(text) > _PIECE else [0]:
        first = start and (text.find(" ", start, start + width) + 1 or start)
        excerpt = Excerpt(clean(text[first : start + _PIECE]), highlighter, width)
        best = excerpt if best is None or excerpt.strength > best.strength else best
        if excerpt.is_adjacent or not highlighter.patterns:
            break
    assert best
    return best


class Excerpt:
    """The best place for a query in one text, for a window of `width` code points."""

    def __init__(self, text: str, highlighter: Highlighter, width: int) -> None:
        self._text, self._patterns, self._width = text, highlighter.patterns, width
        self._folded = Folded(text)
        self._adjacent = next(highlighter.adjacent.find(self._folded), None) if highlighter.adjacent else None
        self.is_adjacent = self._adjacent is not None
        # Every place of every term, where that is known.
        self._all_places: list[Span] | None = None
        self.strength, self._place = (math.inf, self._adjacent) if self._adjacent else self._densest(self._places())

    def _densest(self, places: list[tuple[Span, int]]) -> tuple[float, Span]:
        """Find the window that holds the greatest weight of different terms."""
        weights, inside = [pattern.weight for pattern in self._patterns], [0] * len(self._patterns)
        weight, best, best_span, first = 0.0, 0.0, (0, 0), 0
        for last, ((_, end), term) in enumerate(places):
            weight += 0 if inside[term] else weights[term]
            inside[term] += 1
            while first < last and (inside[places[first][1]] > 1 or end - places[first][0][0] > self._width):
                leaving, first = places[first][1], first + 1
                inside[leaving] -= 1
                weight -= 0 if inside[leaving] else weights[leaving]
            if weight > best + 1e-6:
                best, best_span = weight, (places[first][0][0], end)
        return round(best, 4), best_span

    def _places(self) -> list[tuple[Span, int]]:
        """List where the terms are. Past its first few places, a frequent term is sought only near rarer ones."""
        folded, width = self._folded, self._width
        found = [list(islice(pattern.find(folded), _ENOUGH_PLACES)) for pattern in self._patterns]
        rare = sorted(span for spans in found if len(spans) < _ENOUGH_PLACES for span in spans)
        if sum(map(len, found)) == len(rare):
            self._all_places = rare
        for pattern, spans in zip(self._patterns, found, strict=True):
            if len(spans) == _ENOUGH_PLACES:
                searched = spans[-1][1]
                for start, end in rare or sorted(others[0] for others in found if others):
                    if end + width > searched:
                        spans += pattern.find(folded, max(searched, start - width), end + width)
                        searched = end + width
        return sorted((span, term) for term, spans in enumerate(found) for span in spans)

    def cut(self) -> tuple[str, list[Span]]:
        """Return the window, and the highlights as offsets into it."""
        start, end = self._window()
        folded = self._folded
        low, high = folded.from_original(start), folded.from_original(end)
        if (found := self._all_places) is None:
            found = [s for p in self._patterns for s in islice(p.find(folded, low, high + 1), _MOST_HIGHLIGHTS)]
        highlights: list[Span] = []
        for first, last in sorted(map(folded.to_original, found)):
            first, last = max(first, start) - start, min(last, end) - start
            if highlights and first < highlights[-1][1]:
                first, last = highlights[-1][0], max(last, highlights.pop()[1])
            if first < last:
                highlights.append((first, last))
        return self._text[start:end], highlights

    def _window(self) -> Span:
        text, width = self._text, self._width
        if len(text) <= width:
            return 0, len(text)
        first, last = self._folded.to_original(self._place) if self.strength else (0, 0)
        # Lists show only the start of a line, so the match comes early.
        start = max(0, min(first, max(first - max(_LEAD, width // 8), last - width)))
        if width > _LONGEST_PHRASE:  # A passage is read, not glanced at, so fill it.
            start = min(start, len(text) - width)
        if start and text[start - 1] != " ":
            space = text.find(" ", start, first)
            start = space + 1 if space >= 0 else _grapheme_start(text, start)
        end = start + width
        if end >= len(text):
            return start, len(text)
        space = text.rfind(" ", max(last, end - _LEAD), end + 1)
        return start, space if space >= 0 else max(_grapheme_start(text, end), start + 1)


def _grapheme_start(text: str, position: int) -> int:
    start = position
    while start > max(0, position - _LONGEST_CLUSTERS) and not (text[start].isascii() or "一" <= text[start] <= "鿿"):
        start -= 1
    if start < position:
        from apsw.unicode import grapheme_next_break  # Late, since most searches never need its tables.

        while (following := grapheme_next_break(text, start)) <= position:
            start = following
    return start
