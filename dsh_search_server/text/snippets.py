"""Chooses the stretch of a text that shows a query best, and what to highlight in it."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from dsh_search_server.text.cleaning import blank_controls
from dsh_search_server.text.folded import Folded
from dsh_search_server.text.patterns import Pattern
from dsh_search_server.text.tokens import Span

_LEAD = 50
_PIECE = 1 << 18
# How far back to look for a character that surely starts a grapheme. Flags pair up from the start of their run.
_LONGEST_CLUSTERS = 1000
_ENOUGH_PLACES = 12
# The window is chosen by the weightiest few patterns that a text holds.
_ENOUGH_PATTERNS, _MOST_PATTERNS = 6, 16
_MOST_HIGHLIGHTS = 2000
# Roughly how many bytes a character of an unspaced script folds to, with some ASCII mixed in.
_UNSPACED_BYTES = 5
# A snippet is cut from this many times its width, since runs of white space shrink to one.
_SLACK = 3
_WORD = re.compile(rb"\S+")
_SPACE = re.compile(r"\s")
_OPEN, _CLOSE = "\0", "\1"


class Highlighter:
    """`adjacent` is the whole query as a phrase."""

    def __init__(self, patterns: Iterable[Pattern] = (), adjacent: Pattern | None = None) -> None:
        self.patterns, self.adjacent = sorted(patterns, key=lambda pattern: -pattern.weight), adjacent
        self.weights = [pattern.weight for pattern in self.patterns]
        self.full_strength = round(sum(self.weights), 4)
        self.longest = max((pattern.longest for pattern in self.patterns), default=0)
        self.bytes_a_character = _UNSPACED_BYTES if any(pattern.is_unspaced for pattern in self.patterns) else 1


class Text:
    """Keeps a text's folding for the next query. A huge text is folded in overlapping pieces, and not kept."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._folded: Folded | None = None

    def folded(self) -> Folded:
        folded = self._folded or Folded(self.text)
        self._folded = folded if len(self.text) <= _PIECE else None
        return folded

    def pieces(self, overlap: int) -> Iterator[Folded]:
        text, size = self.text, max(_PIECE, 4 * overlap)
        if len(text) <= size:
            yield self.folded()
            return
        cuts = (text.find(" ", cut, cut + _LEAD) + 1 or cut for cut in range(size, len(text), size))
        for start, end in pairwise([0, *cuts, len(text)]):
            yield Folded(text[start : text.find(" ", end + overlap, end + overlap + _LEAD) + 1 or end + overlap])


def best_excerpt(text: Text, highlighter: Highlighter, width: int) -> "Excerpt":
    best = None
    for piece in text.pieces(width + 4 * highlighter.longest):
        excerpt = Excerpt(piece, highlighter, width)
        best = excerpt if best is None or excerpt.quality > best.quality else best
        if excerpt.is_adjacent if highlighter.adjacent else excerpt.strength >= highlighter.full_strength:
            break
    assert best
    return best


class Excerpt:
    """The best window of `width` code points. Its `strength` is the weight of the different patterns in it."""

    def __init__(self, folded: Folded, highlighter: Highlighter, width: int) -> None:
        self._folded, self._patterns, self._width = folded, highlighter.patterns, width
        self._weights, self._reach = highlighter.weights, width * highlighter.bytes_a_character
        adjacent = highlighter.adjacent.first(folded, 1) if highlighter.adjacent else []
        self.is_adjacent = bool(adjacent)
        self._all_places: list[Span] | None = None  # Every match of every pattern, where that is known.
        if adjacent:
            self.strength, self._place = highlighter.full_strength, adjacent[0]
        else:
            self.strength, self._place = self._densest(self._places())

    @property
    def quality(self) -> tuple[bool, float]:
        return self.is_adjacent, self.strength

    def passage(self) -> tuple[str, list[Span]]:
        """Return the window as it stands, filled if the text allows, and the highlights as offsets into it."""
        text, width, (first, last) = self._folded.original, self._width, self._original_place()
        start = _clean_start(text, min(self._start(first, last), max(0, len(text) - width)), first)
        end = _clean_end(text, start, start + width, last)
        return text[start:end], self._highlights(start, end)

    def line(self) -> tuple[str, list[Span]]:
        """Return the window as one line, and the highlights as offsets into it."""
        text, width, (first, last) = self._folded.original, self._width, self._original_place()
        start = 0 if len(text) <= width else _clean_start(text, self._start(first, last), first)
        end = _clean_end(text, start, start + _SLACK * width, last)
        line, spans = _collapse(blank_controls(text[start:end]), self._highlights(start, end))
        end = _clean_end(line, 0, width, min(last - start, width))
        return line[:end], [(a, min(b, end)) for a, b in spans if a < end]

    def _original_place(self) -> Span:
        return self._folded.to_original(self._place) if self._place[1] else (0, 0)

    def _start(self, first: int, last: int) -> int:
        """Lists show only the start of a line, so the match comes early."""
        return max(0, min(first, max(first - max(_LEAD, self._width // 8), last - self._width)))

    def _densest(self, places: list[tuple[Span, int]]) -> tuple[float, Span]:
        """Find the window that holds the greatest weight of different patterns."""
        weights, inside = self._weights, [0] * len(self._weights)
        weight, best, best_span, first = 0.0, 0.0, (0, 0), 0
        for last, ((_, end), term) in enumerate(places):
            weight += 0 if inside[term] else weights[term]
            inside[term] += 1
            while first < last and (inside[places[first][1]] > 1 or end - places[first][0][0] > self._reach):
                leaving, first = places[first][1], first + 1
                inside[leaving] -= 1
                weight -= 0 if inside[leaving] else weights[leaving]
            if weight > best + 1e-6:
                best, best_span = weight, (places[first][0][0], end)
        return round(best, 4), best_span

    def _places(self) -> list[tuple[Span, int]]:
        """List where the patterns are. Past its first few places, a frequent one is sought only near rarer ones."""
        folded, reach, enough = self._folded, self._reach, _ENOUGH_PLACES if len(self._patterns) > 1 else 1
        found: list[list[Span]] = []
        present = 0
        for pattern in self._patterns:
            found.append(list(pattern.first(folded, enough)))
            present += bool(found[-1])
            if present >= (_ENOUGH_PATTERNS if len(found) < _MOST_PATTERNS else 1):
                break
        rare = sorted(span for spans in found if len(spans) < enough for span in spans)
        if len(found) == len(self._patterns) and sum(map(len, found)) == len(rare):
            self._all_places = rare
        elif enough > 1:
            anchors = rare or sorted(spans[0] for spans in found if spans)
            for pattern, spans in zip(self._patterns, found, strict=False):
                searched = spans[-1][1] if len(spans) == enough else len(folded.lower) + reach
                for start, end in anchors:
                    if end + reach > searched:
                        spans += pattern.find(folded, max(searched, start - reach), end + reach, enough)
                        searched = end + reach
        return sorted((span, term) for term, spans in enumerate(found) for span in spans)

    def _highlights(self, start: int, end: int) -> list[Span]:
        folded = self._folded
        low, high = folded.from_original(start), folded.from_original(end)
        if self._all_places is None:
            found = [span for pattern in self._patterns for span in pattern.find(folded, low, high, _MOST_HIGHLIGHTS)]
        else:
            found = [span for span in self._all_places if low <= span[0] < high]
        if self.is_adjacent:  # Small words have no pattern, but within the whole phrase they count.
            words = (word.span() for word in _WORD.finditer(folded.lower, self._place[0], min(self._place[1], high)))
            covered = {position for span in found for position in range(*span)}
            found += [span for span in words if covered.isdisjoint(range(*span))]
        highlights: list[Span] = []
        for first, last in map(folded.to_original, sorted(found)):
            first, last = max(first, start) - start, min(last, end) - start
            if highlights and first < highlights[-1][1]:
                first, last = highlights[-1][0], max(last, highlights.pop()[1])
            if first < last:
                highlights.append((first, last))
        return highlights


def _collapse(text: str, spans: list[Span]) -> tuple[str, list[Span]]:
    """Shrink each run of white space to one space. The text has no controls, so two of them can mark the spans."""
    pieces, copied = [], 0
    for start, end in spans:
        pieces += [text[copied:start], _OPEN, text[start:end], _CLOSE]
        copied = end
    line, *marked = " ".join("".join([*pieces, text[copied:]]).split()).split(_OPEN)
    moved = []
    for piece in marked:
        moved.append((len(line), len(line) + piece.index(_CLOSE)))
        line += piece.replace(_CLOSE, "")
    return line, moved


def _clean_start(text: str, start: int, latest: int) -> int:
    """Move a cut to the start of a word, or failing that of a grapheme."""
    if not start or text[start - 1].isspace():
        return start
    space = _SPACE.search(text, start, latest)
    return space.end() if space else _grapheme_start(text, start)


def _clean_end(text: str, start: int, end: int, earliest: int) -> int:
    if end >= len(text):
        return len(text)
    space = text.rfind(" ", max(start + 1, min(earliest, end), end - _LEAD), end + 1)
    return space if space >= 0 else max(_grapheme_start(text, end), start + 1)


def _grapheme_start(text: str, position: int) -> int:
    start = position
    while start > max(0, position - _LONGEST_CLUSTERS) and not (text[start].isascii() or "一" <= text[start] <= "鿿"):
        start -= 1
    if start < position:
        from apsw.unicode import grapheme_next_break  # Late, since most searches never need its tables.

        while (following := grapheme_next_break(text, start)) <= position:
            start = following
    return start
