"""Finds the documents on one shelf that meet a condition, by the cheapest route that gives the same answer."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from dsh_search_server.documents.transcript import ORDINAL_BITS
from dsh_search_server.index.schema import Shelf, ordinal_of
from dsh_search_server.search.conditions import Condition, searchable
from dsh_search_server.search.database import DISK, Database
from dsh_search_server.search.documents import Documents
from dsh_search_server.search.events import ANYWHERE, Events, Route
from dsh_search_server.search.scope import Scope

Match = tuple[int, int]  # A document's id and time.
# Puts an FTS5 expression's matches, or some known ones, in the order wanted.
Order = Callable[[Callable[[Scope], Sequence[Match]], bool], Iterator[int]]

# With more matches than this, a shelf is read a window of sessions at a time.
_FEW = 96
# Reading this many texts costs about as much as one FTS5 query.
_WORTH_A_QUERY = 6
_REMEMBERED_BYTES = 8 << 20


class _Candidates(NamedTuple):
    """Every match of the condition, and perhaps other documents."""

    condition: Condition
    matches: list[Match]


class _Recall:
    """What earlier keystrokes learned of a scope. Typing on can only narrow a query, so it still holds."""

    def __init__(self) -> None:
        self.events: object = None
        self.candidates: dict[tuple[int, Route, bool], _Candidates] = {}
        self.tokens: dict[int, tuple[bytes, bytes]] = {}
        self.size = 0


class Finder:
    """Lives for one request."""

    def __init__(self, db: Database, documents: Documents, scope: Scope, events: Events) -> None:
        self._db, self._documents, self._scope, self._events = db, documents, scope, events
        self._recall = scope.memo(_Recall)
        if self._recall.events != events.identity:
            self._recall.events, self._recall.candidates = events.identity, {}
        self._few: dict[tuple[int, Route, str], list[Match] | None] = {}
        self._prefix_costs: dict[int, float] = {}
        self._ruled_out: dict[int, bool] = {}
        self._texts_read = 0.0

    def rules_out(self, shelf: Shelf, condition: Condition) -> bool:
        """Look once for a few telling words in any order, which often settles all the tiers of a shelf."""
        if shelf.number not in self._ruled_out:
            candidates = self._known(shelf, ANYWHERE, condition)
            if candidates is None or len(candidates) > _WORTH_A_QUERY:
                candidates = self._fetch_few(shelf, ANYWHERE, condition.outline, condition.outline.rough)
            self._ruled_out[shelf.number] = candidates == []
        return self._ruled_out[shelf.number]

    def matches(
        self, shelf: Shelf, route: Route, condition: Condition, order: Order, taken: set[int], shift: int
    ) -> Iterator[int]:
        """Yield each match whose `id >> shift` is not taken yet, and take it.

        FTS5 merges the lists of all words with a prefix before it gives a first row, and wades through those of
        common words. So start from any rougher matches and check their text, until that has cost as much as
        asking FTS5 would.
        """
        for candidates, budget in self._stages(shelf, route, condition, order):
            spent = 0.0
            for document in candidates:
                if document >> shift in taken:
                    continue
                if budget is not None:
                    if spent >= budget and document not in self._recall.tokens:
                        break
                    before, passes = self._texts_read, condition.holds(route.pick(self._tokens(document)))
                    spent += self._texts_read - before
                    if not passes:
                        continue
                taken.add(document >> shift)
                yield document
            else:
                return

    def _stages(
        self, shelf: Shelf, route: Route, condition: Condition, order: Order
    ) -> Iterator[tuple[Iterator[int], float | None]]:
        """Yield ever closer candidates, each with the texts that may be read for them. None means exact."""
        if (known := self._known(shelf, route, condition)) is not None:
            unread = sum(document not in self._recall.tokens for document, _ in known)
            yield order(lambda scope: self._usable(known, scope), True), math.inf if unread <= _WORTH_A_QUERY else 0
        if condition.exact is None:
            yield self._query(shelf, route, condition, condition.rough, order), math.inf
            return
        if condition.exact != condition.rough and (cost := self._prefix_cost(shelf, condition)) > _WORTH_A_QUERY:
            before = self._texts_read
            yield self._query(shelf, route, condition, condition.rough, order), cost
            self._prefix_costs[shelf.number] -= self._texts_read - before
        yield self._query(shelf, route, condition, condition.exact, order), None

    def _known(self, shelf: Shelf, route: Route, condition: Condition) -> list[Match] | None:
        # Candidates from a wider route will do, unless this one asks for more than the text can tell.
        keys = [(shelf.number, route, condition.is_phrase), *[(shelf.number, ANYWHERE, False)] * (not route.condition)]
        entries = filter(None, map(self._recall.candidates.get, keys))
        return min((e.matches for e in entries if condition.implies(e.condition)), key=len, default=None)

    def _query(self, shelf: Shelf, route: Route, condition: Condition, expression: str, order: Order) -> Iterator[int]:
        few = self._fetch_few(shelf, route, condition, expression)
        if few is not None:
            return order(lambda scope: self._usable(few, scope), True)
        return order(lambda scope: self._usable(self._select(shelf, route, expression, scope), scope), False)

    def _fetch_few(self, shelf: Shelf, route: Route, condition: Condition, expression: str) -> list[Match] | None:
        key = shelf.number, route, expression
        if key not in self._few:
            limit = _FEW if len(self._scope) > 1 else -1
            matches = self._select(shelf, route, expression, self._scope, limit)
            self._few[key] = matches if limit < 0 or len(matches) < limit else None
        if (few := self._few[key]) is not None:
            self._recall.candidates[shelf.number, route, condition.is_phrase] = _Candidates(condition, few)
        return few

    def _select(self, shelf: Shelf, route: Route, expression: str, scope: Scope, limit: int = -1) -> list[Match]:
        matches: list[Match] = []
        for stretch in scope.stretches:
            matches += self._db.rows(
                f"SELECT d.id, d.time FROM {stretch.matches(shelf, with_documents=True)}"
                f"{self._events.condition}{route.condition} LIMIT ?",
                (route.columns + expression, *stretch.values, *self._events.values, limit),
            )
        return matches

    def _usable(self, matches: list[Match], scope: Scope) -> list[Match]:
        rows, counts_inherited, inherited = scope.by_number, self._events.counts_inherited, self._scope.inherited
        return [
            match
            for match in matches
            if (row := rows.get(match[0] >> ORDINAL_BITS))
            and (not row.inherited or counts_inherited or ordinal_of(match[0]) >= inherited(row))
        ]

    def _tokens(self, document: int) -> tuple[bytes, bytes]:
        recall = self._recall
        if document not in recall.tokens:
            if recall.size > _REMEMBERED_BYTES:
                recall.tokens, recall.size = {}, 0
            _, text, reasoning = self._documents[document].content
            recall.tokens[document] = searchable(text), searchable(reasoning)
            recall.size += 200 + len(text) + len(reasoning)
            self._texts_read += 1 + (len(text) + len(reasoning)) / 2048
        return recall.tokens[document]

    def _prefix_cost(self, shelf: Shelf, condition: Condition) -> float:
        if shelf.number not in self._prefix_costs:
            on_disk = any(stretch.schema == DISK for stretch in self._scope.stretches)
            self._prefix_costs[shelf.number] = prefix_cost(self._db, shelf, condition.prefix) if on_disk else 0
        return self._prefix_costs[shelf.number]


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


def prefix_cost(db: Database, shelf: Shelf, prefix: str) -> float:
    """Estimate a prefix's merge, in texts read, from the leaf pages that its words take up."""
    start, index = b"0" + prefix.encode(), f"{DISK}.{shelf.table}_idx"
    # FTS5's documented %_idx table maps each segment's terms, after a "0", to twice their page number.
    [(pages,)] = db.rows(
        f"""WITH RECURSIVE segments (id) AS (
            SELECT min(segid) FROM {index} UNION ALL
            SELECT (SELECT min(segid) FROM {index} WHERE segid > id) FROM segments WHERE id IS NOT NULL
        )
        SELECT total(
            (SELECT pgno / 2 FROM {index} WHERE segid = id AND term > ?2 ORDER BY term LIMIT 1)
            - (SELECT pgno / 2 FROM {index} WHERE segid = id AND term <= ?1 ORDER BY term DESC LIMIT 1) - 1
        ) FROM segments""",
        (start, start + b"\xff"),
    )
    return float(pages) * 0.7
