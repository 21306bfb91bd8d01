"""A folded text, with the way back to offsets in its original spelling."""

from bisect import bisect_left, bisect_right
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

from dsh_search_server.text.characters import fold_characters, joins_previous
from dsh_search_server.text.folding import fold_runs, join_runs, run_bounds
from dsh_search_server.text.tokens import Span, read_in_parts


class Folded:
    """Offsets into `cased` and `lower` count bytes, and those into `original` count code points."""

    def __init__(self, original: str) -> None:
        self.original, bounds = original, run_bounds(original)
        folded = fold_runs(original, bounds)
        self.cased = join_runs(folded)
        self.lower = self.cased.lower().replace(b"\n", b" ")
        self.matches: dict[object, list[Span]] = {}  # For patterns to keep what they have found.
        self._clusters: dict[int, tuple[list[int], list[int]]] = {}
        # Where each run starts in the folded text, and where it starts and ends in the original.
        self._folded_starts = list(accumulate(map(len, folded)))[:-1:2]
        self._starts, self._ends = bounds[::2], bounds[1::2]

    @cached_property
    def read_in_parts(self) -> list[Span]:
        return read_in_parts(self.cased)

    def to_original(self, span: Span) -> Span:
        """Widen a span that starts or ends within what one character folded to, and take in the marks after it."""
        if not self._starts:
            return span
        start, end = span
        if (run := bisect_right(self._folded_starts, start) - 1) >= 0:
            folded, original = self._edges(run)
            edge = bisect_right(folded, start) - 1
            start = original[edge] + (start - folded[edge] if edge == len(folded) - 1 else 0)
        if (run := bisect_right(self._folded_starts, end) - 1) >= 0:
            folded, original = self._edges(run)
            edge = bisect_left(folded, end)
            if edge == 0 and folded[1] == end:
                edge = 1
            end = original[edge] if edge < len(folded) else original[-1] + end - folded[-1]
        return start, end

    def from_original(self, position: int) -> int:
        if (run := bisect_right(self._starts, position) - 1) < 0:
            return position
        folded, original = self._edges(run)
        edge = bisect_right(original, position) - 1
        return folded[edge] + (position - original[edge] if edge == len(original) - 1 else 0)

    def _edges(self, run: int) -> tuple[list[int], list[int]]:
        """Return the offsets between a run's characters, each with its marks: folded, and in the original."""
        if run not in self._clusters:
            text = self.original[self._starts[run] : self._ends[run]]
            clusters = _with_marks(text) if any(map(joins_previous, text)) else text
            folded = list(accumulate(map(_folded_length, clusters), initial=self._folded_starts[run]))
            self._clusters[run] = folded, list(accumulate(map(len, clusters), initial=self._starts[run]))
        return self._clusters[run]


def _with_marks(text: str) -> list[str]:
    cuts = [0, *(i for i in range(1, len(text)) if not joins_previous(text[i])), len(text)]
    return [text[first:last] for first, last in pairwise(cuts)]


@lru_cache(maxsize=8192)
def _folded_length(cluster: str) -> int:
    return len(fold_characters(cluster))
