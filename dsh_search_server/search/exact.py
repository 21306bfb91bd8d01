"""Ranks matches for `all` and `phrase` by reading tiers of shelves, strongest first, until a page is full."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from dsh_search_server.documents.transcript import ORDINAL_BITS
from dsh_search_server.index.schema import SHELVES, SHELVES_OF, Shelf, Voice
from dsh_search_server.search.database import DISK, Database
from dsh_search_server.search.documents import Documents
from dsh_search_server.search.events import Events
from dsh_search_server.search.expressions import TextTest, all_of, shortened, to_first_letter
from dsh_search_server.search.scope import Scope
from dsh_search_server.text.query import Term, joined

# A shelf with more matches than this is read a window of sessions at a time, the latest first.
_FEW_MATCHES = 96
# Merging this many pages for a prefix costs less than reading one document's text.
_CHEAP_PAGES = 4
_ORDINAL = (1 << ORDINAL_BITS) - 1

Match = tuple[int, int]  # A document's id and time.


class _Tier(NamedTuple):
    adjacent: bool
    voice: Voice
    text: bool = True
    reasoning: bool = True


_STRONG = (
    _Tier(True, "said", reasoning=False),
    _Tier(True, "said", text=False),
    _Tier(True, "tool"),
    _Tier(False, "said", reasoning=False),
    _Tier(False, "said"),
    _Tier(True, "context"),
)
# These are likely to be chance: `auto` goes on to `any` if there is nothing better.
_WEAK = (_Tier(False, "tool"), _Tier(False, "context"), _Tier(True, "echo"), _Tier(False, "echo"))


class _Condition:
    """Terms that must all match. `rough` is quick but may match more; `exact` is None if it is too long."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = terms = list(dict.fromkeys(terms))
        short = shortened(terms)
        self.exact = all_of(terms) if short is terms else None
        self.rough = all_of(map(to_first_letter, short))

    @cached_property
    def test(self) -> TextTest:
        return TextTest(self.terms)


class ExactSearch:
    def __init__(self, db: Database, documents: Documents, scope: Scope, events: Events, terms: Sequence[Term]) -> None:
        self._db, self._documents, self._scope, self._events = db, documents, scope, events
        self._adjacent = _Condition([joined(terms)])
        self._scattered = _Condition(terms) if len(terms) > 1 else None
        self._prefix = terms[-1].parts[-1] if terms[-1].unfinished else None
        self._few: dict[tuple[int, str, str], list[Match] | None] = {}
        self._budgets: dict[int, int] = {}
        self._possible: dict[int, bool] = {}

    def has_strong_match(self) -> bool:
        return any(True for _ in self._ranked(self._scope, _STRONG, ORDINAL_BITS))

    def best_documents(self) -> Iterator[int]:
        return self._ranked(self._scope, _STRONG + _WEAK, 0)

    def best_of_each_session(self, within: Scope | None = None) -> Iterator[int]:
        return self._ranked(within or self._scope, _STRONG + _WEAK, ORDINAL_BITS)

    def documents_in_order(self, backwards: bool) -> Iterator[int]:
        condition, taken, sign = self._scattered or self._adjacent, set[int](), -1 if backwards else 1

        def by_id(expression: str, shelf: Shelf, sql: str) -> Iterator[int]:
            matches = self._usable(self._select(shelf, expression, sql, self._scope), self._scope)
            return iter(sorted((document for document, _ in matches), reverse=backwards))

        streams = [
            self._confirmed(shelf, route, condition, by_id, taken, 0)
            for shelf in filter(self._events.searches, SHELVES)
            for route in self._events.routes(shelf)
        ]
        return heapq.merge(*streams, key=lambda document: sign * document)

    def _ranked(self, scope: Scope, tiers: Sequence[_Tier], shift: int) -> Iterator[int]:
        """Yield one document for each value of `id >> shift`: each document, or each session's best."""
        taken: set[int] = set()

        def newest_first(expression: str, shelf: Shelf, sql: str) -> Iterator[int]:
            return self._newest_first(shelf, expression, sql, scope)

        for tier in tiers:
            condition = self._adjacent if tier.adjacent else self._scattered
            for shelf in SHELVES_OF[tier.voice]:
                if condition and self._events.searches(shelf) and self._is_possible(shelf):
                    for route in self._events.routes(shelf, tier.text, tier.reasoning):
                        for document in self._confirmed(shelf, route, condition, newest_first, taken, shift):
                            yield document
                            if shift and len(taken) == len(scope):
                                return

    def _is_possible(self, shelf: Shelf) -> bool:
        """One look for the words in any order spares up to four closer ones."""
        if self._scattered and shelf.number not in self._possible:
            self._possible[shelf.number] = any(
                self._db.rows(
                    f"SELECT 1 FROM {schema}.{shelf.table}(?) f WHERE {condition} LIMIT 1",
                    (self._scattered.rough, *values),
                )
                for schema, condition, values in self._scope.stretches
            )
        return self._possible.get(shelf.number, True)

    def _confirmed(
        self,
        shelf: Shelf,
        route: tuple[str, str],
        condition: _Condition,
        candidates: Callable[[str, Shelf, str], Iterator[int]],
        taken: set[int],
        shift: int,
    ) -> Iterator[int]:
        """Yield the true matches that are not taken yet, and take them.

        FTS5 merges the lists of all words with a prefix before it gives a first row. Where that is dear, take
        rough matches and check their text, until that has cost as much as the merge would.
        """
        columns, sql = route
        if condition.exact is None or (condition.exact != condition.rough and self._budget(shelf) > 0):
            for document in candidates(columns + condition.rough, shelf, sql):
                if document >> shift not in taken:
                    if condition.exact and self._budgets[shelf.number] <= 0:
                        break
                    if self._passes(document, shelf, columns, condition):
                        taken.add(document >> shift)
                        yield document
            else:
                return
        for document in candidates(f"{columns}{condition.exact}", shelf, sql):
            if document >> shift not in taken:
                taken.add(document >> shift)
                yield document

    def _passes(self, document: int, shelf: Shelf, columns: str, condition: _Condition) -> bool:
        _, text, reasoning = self._documents[document].content
        texts = [text, reasoning] if not columns else [reasoning if "reasoning" in columns else text]
        passes = condition.test.passes(texts)
        if not passes and condition.exact:
            self._budgets[shelf.number] -= 1 + (len(text) + len(reasoning)) // 4096
        return passes

    def _budget(self, shelf: Shelf) -> int:
        """Estimate the prefix's cost, in documents read, from the leaf pages that its words take up."""
        if shelf.number not in self._budgets:
            pages = 0
            if self._prefix and any(stretch.schema == DISK for stretch in self._scope.stretches):
                start, index = b"0" + self._prefix.encode(), f"{DISK}.{shelf.table}_idx"
                [(pages,)] = self._db.rows(_PAGES.format(index=index), (start, start + b"\xff"))
            self._budgets[shelf.number] = int(pages) if pages > _CHEAP_PAGES else 0
        return self._budgets[shelf.number]

    def _newest_first(self, shelf: Shelf, expression: str, sql: str, scope: Scope) -> Iterator[int]:
        key = shelf.number, expression, sql
        if key not in self._few:
            limit = _FEW_MATCHES if len(self._scope) > _FEW_MATCHES else -1
            matches = self._select(shelf, expression, sql, self._scope, limit)
            self._few[key] = matches if limit < 0 or len(matches) < limit else None
        few = self._few[key]
        waiting: list[tuple[int, str, int]] = []
        for window, horizon in scope.windows() if few is None else [(scope, float("-inf"))]:
            matches = self._select(shelf, expression, sql, window) if few is None else few
            rows = window.by_number
            waiting += [(-time, rows[i >> ORDINAL_BITS].id, i) for i, time in self._usable(matches, window)]
            heapq.heapify(waiting)
            while waiting and -waiting[0][0] > horizon:
                yield heapq.heappop(waiting)[2]

    def _usable(self, matches: list[Match], scope: Scope) -> Iterator[Match]:
        rows, counts_inherited = scope.by_number, self._events.counts_inherited
        for match in matches:
            row = rows.get(match[0] >> ORDINAL_BITS)
            if row and (not row.inherited or counts_inherited or match[0] & _ORDINAL >= self._scope.inherited(row)):
                yield match

    def _select(self, shelf: Shelf, expression: str, sql: str, scope: Scope, limit: int = -1) -> list[Any]:
        matches: list[Match] = []
        for schema, condition, values in scope.stretches:
            matches += self._db.rows(
                f"""SELECT d.id, d.time FROM {schema}.{shelf.table}(?) f
                CROSS JOIN {schema}.documents d ON d.id = f.rowid
                WHERE {condition}{self._events.condition}{sql} LIMIT ?""",
                (expression, *values, *self._events.values, limit),
            )
        return matches


# FTS5's documented %_idx table maps each segment's terms, after a "0", to twice their page number.
_PAGES = """
    WITH RECURSIVE segments (id) AS (
        SELECT min(segid) FROM {index}
        UNION ALL SELECT (SELECT min(segid) FROM {index} WHERE segid > id) FROM segments WHERE id IS NOT NULL
    )
    SELECT total(
        (SELECT pgno / 2 FROM {index} WHERE segid = id AND term > ?2 ORDER BY term LIMIT 1)
        - (SELECT pgno / 2 FROM {index} WHERE segid = id AND term <= ?1 ORDER BY term DESC LIMIT 1) - 1
    ) FROM segments
"""
