"""The orders in which a shelf's matches are wanted, and which of them have been given already."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence

from dsh_search_server.documents.transcript import ORDINAL_BITS
from dsh_search_server.search.recall import Match
from dsh_search_server.search.scope import Scope

# Takes a way to get the matches in any part of a scope, and whether they are few enough to get all at once.
Order = Callable[[Callable[[Scope], Sequence[Match]], bool], Iterator[int]]


def newest_first(scope: Scope) -> Order:
    def order(matches_in: Callable[[Scope], Sequence[Match]], are_few: bool) -> Iterator[int]:
        waiting: list[tuple[int, str, int]] = []
        for window, horizon in [(scope, -math.inf)] if are_few else scope.windows():
            rows = window.by_number
            waiting += [(-time, rows[document >> ORDINAL_BITS].id, document) for document, time in matches_in(window)]
            heapq.heapify(waiting)
            while waiting and -waiting[0][0] > horizon:
                yield heapq.heappop(waiting)[2]

    return order


def by_id(scope: Scope, backwards: bool) -> Order:
    return lambda matches_in, _: iter(sorted((document for document, _ in matches_in(scope)), reverse=backwards))


class Taken:
    """The documents that a ranking has given. If it gives one for each session, that takes all of the session's."""

    def __init__(self, one_per_session: bool = False) -> None:
        self._shift = ORDINAL_BITS if one_per_session else 0
        self._keys: set[int] = set()

    def __contains__(self, document: int) -> bool:
        return document >> self._shift in self._keys

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, document: int) -> None:
        self._keys.add(document >> self._shift)
