"""Chooses between exact and loose matching for one request, and puts the matches in the order asked for."""

from collections.abc import Iterator
from typing import Protocol

from dsh_search_server.documents.transcript import ORDINAL_BITS
from dsh_search_server.errors import Code, SearchError
from dsh_search_server.model import Mode, Query
from dsh_search_server.search.cursors import Pinned
from dsh_search_server.search.database import Database
from dsh_search_server.search.documents import Documents
from dsh_search_server.search.event_plan import EventPlan
from dsh_search_server.search.exact import ExactSearch
from dsh_search_server.search.finder import Finder
from dsh_search_server.search.hits import exact_highlighter, loose_highlighter
from dsh_search_server.search.scope import Scope
from dsh_search_server.text.clues import clues_in
from dsh_search_server.text.query import Term, joined


class _Matcher(Protocol):
    def best_documents(self) -> Iterator[int]: ...
    def documents_in_order(self, backwards: bool) -> Iterator[int]: ...
    def best_of_each_session(self, within: Scope | None = None) -> Iterator[int]: ...


class Ranking:
    """Yields document ids. `pinned` is what a later page has to keep."""

    def __init__(
        self,
        db: Database,
        documents: Documents,
        scope: Scope,
        events: EventPlan,
        query: Query,
        terms: list[Term],
        pinned: Pinned,
    ) -> None:
        self._scope, self._order = scope, query.order
        self._matcher: _Matcher | None = None
        finder = Finder(db, documents, scope, events)
        asked = pinned.mode or query.match
        self.mode: Mode = "all" if asked == "auto" else asked
        if terms and self.mode != "any":
            exact = ExactSearch(finder, scope, events, [joined(terms)] if asked == "phrase" else terms)
            self._matcher = exact
            if asked == "auto" and not exact.has_strong_match():
                self.mode = "any"
        if terms and self.mode == "any":
            from dsh_search_server.search.loose import LooseSearch  # Late, since numpy is slow to import.

            clues = clues_in(terms)
            if pinned.weights and len(pinned.weights.clues) != len(clues):
                raise SearchError(Code.INVALID_CURSOR, "The cursor is from another release; search again.")
            self._matcher = loose = LooseSearch(db, finder, scope, events, clues, pinned.weights)
            self.highlighter = loose_highlighter(clues, [clue.in_events for clue in loose.weights.clues])
            self.pinned = Pinned(self.mode, loose.weights)
        else:
            self.highlighter = exact_highlighter(terms, self.mode)
            self.pinned = Pinned(self.mode)

    def documents(self) -> Iterator[int]:
        if not self._matcher:
            return iter(())
        if self._order == "relevance":
            return self._matcher.best_documents()
        return self._matcher.documents_in_order(backwards=self._order == "newest")

    def sessions(self) -> Iterator[int]:
        """Yield each matching session's best document."""
        if not self._matcher:
            return
        if self._order == "relevance":
            yield from self._matcher.best_of_each_session()
            return
        for window, _ in self._scope.windows(oldest_first=self._order == "oldest"):
            best = {document >> ORDINAL_BITS: document for document in self._matcher.best_of_each_session(window)}
            yield from (best[row.number] for row in window.recent if row.number in best)
