"""The four queries, each answered from the current snapshot."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

import attrs

from dsh_search_server.model import (
    EventFilter,
    ListParams,
    ListResult,
    Match,
    Mode,
    Query,
    ReadParams,
    ReadResult,
    SearchInParams,
    SearchInResult,
    SearchParams,
    SearchResult,
    SessionFilter,
    SessionHit,
)
from dsh_search_server.search.cursors import Pager
from dsh_search_server.search.filters.inline import split_filters
from dsh_search_server.search.filters.scope import Scope, Scopes
from dsh_search_server.search.filters.sessions import passing_sessions
from dsh_search_server.search.hits import highlighter_for, show, to_hit, to_session
from dsh_search_server.search.query.corrections import corrections
from dsh_search_server.search.query.expansion import Expander
from dsh_search_server.search.query.words import Analysis, analyze
from dsh_search_server.search.ranking.event_search import EventSearch
from dsh_search_server.search.ranking.order import by_date
from dsh_search_server.search.ranking.session_search import SessionMatch, SessionSearch
from dsh_search_server.search.ranking.sessions import SessionScores
from dsh_search_server.search.reader.catalog import Catalog
from dsh_search_server.search.reader.database import Database
from dsh_search_server.search.reader.reader import IndexReader
from dsh_search_server.search.reader.sessions import folder_name
from dsh_search_server.search.reading import Reading, Window
from dsh_search_server.storage.schema import SessionRow, ordinal_of
from dsh_search_server.text.query import Term, parse
from dsh_search_server.text.snippets import Highlighter, Text, best_excerpt

P = TypeVar("P", SearchParams, SearchInParams)
_SHORTEST_ID_START = 8
_UNFILTERED: tuple[SessionFilter, EventFilter, tuple[str, ...]] = SessionFilter(), EventFilter(), ()


class Searcher:
    """`check` is given the ids behind each page before it is built, and raises if any is out of date."""

    def __init__(self, db: Database, catalog: Catalog, check: Callable[[Iterable[str]], None]) -> None:
        self._db, self._catalog, self._check = db, catalog, check
        self._last_filters = _UNFILTERED
        self._start_reading()

    def sync(self) -> None:
        """Catch up with the catalog. Call it in each snapshot, before anything that can be interrupted."""
        if self._reader.identity != self._db.identity:
            self._start_reading()
        try:
            self._reader.sync()
        except BaseException:
            self._start_reading()
            raise

    def prepare(self) -> None:
        """Work out what the next search needs of this version of the index, if it has the filters of the last."""
        self._scopes.across_sessions(*self._last_filters)
        _ = self._reader.vocabulary

    def search(self, params: SearchParams, complete: bool) -> SearchResult:
        pager = _pager(params, _normalized(params.session_filter))
        text, params = self._without_filters(params)
        sessions, terms = self._reader.sessions, parse(text, params.prefix)
        self._last_filters = params.session_filter, params.event_filter, params.exclude
        scope = self._scopes.across_sessions(*self._last_filters)
        named = self._named_session(text.strip(), scope)
        # An id has found something, so nothing need be guessed, unless it is a plain word as well.
        is_settled = named and params.match == "auto" and not text.strip().isalpha()
        query = self._analyze(terms, "all" if is_settled else params.match, scope)
        search = SessionSearch(scope, query, params.order, pager.statistics) if query.words else None
        # A query of nothing but filters lists all that pass them, and one of nothing but punctuation lists nothing.
        listed = search.listed if search else scope.sessions_with_events & (not text.strip())
        ranked: Iterator[int] = search.slots() if search else by_date(sessions, listed, params.order != "oldest")
        if named:
            ranked = chain([named], (slot for slot in ranked if slot != named))
        statistics = search.scores.statistics if search else None
        page, cursor = pager.page(ranked, lambda slot: sessions[slot].id, statistics=statistics)
        self._check(sessions[slot].id for slot in page)
        found = search.matches(page) if search else {}
        items = [self._item(slot, scope, found.get(slot, SessionMatch()), slot == named) for slot in page]
        total = int(listed.sum()) + bool(named and not listed[named])
        return SearchResult(
            items=items,
            match=_mode(params.match, not statistics or statistics.has_exact_match or bool(named)),
            corrections=corrections(query, scope, listed),
            **self._page(cursor, complete, total, lambda: self._is_hidden_across(params, text)),
        )

    def search_in(self, params: SearchInParams, row: SessionRow, complete: bool) -> SearchInResult:
        pager = _pager(params, row.id)
        text, params = self._without_filters(params)
        terms, reader = parse(text, params.prefix), self._reader

        def search(events: EventFilter, exclude: tuple[str, ...]) -> tuple[Scope, Analysis, EventSearch]:
            scope = self._scopes.in_session(row.id, events, exclude)
            query = self._analyze(terms, params.match, scope)
            return scope, query, EventSearch(scope, query, params.order, row, lists_all=not text.strip())

        scope, query, found = search(params.event_filter, params.exclude)
        page, cursor = pager.page(found.documents(), ordinal_of, (row.digest, row.shadowed))
        return SearchInResult(
            items=[to_hit(show(reader.documents.get(row, hit), found.highlighter, scope.kinds)) for hit in page],
            session=to_session(self._catalog, row),
            match=_mode(params.match, found.has_exact_match),
            corrections=corrections(query, scope, scope.sessions),
            **self._page(cursor, complete, len(found), lambda: len(search(EventFilter(), ())[2]) > 0),
        )

    def list_sessions(self, params: ListParams, complete: bool) -> ListResult:
        sessions, passing = self._reader.sessions, passing_sessions(self._reader, params.session_filter)
        rows = map(sessions.__getitem__, by_date(sessions, passing))
        page, cursor = Pager(_normalized(params.session_filter), params).page(rows, lambda row: row.id)
        self._check(row.id for row in page)
        return ListResult(
            items=[to_session(self._catalog, row) for row in page],
            **self._page(cursor, complete, int(passing.sum()), lambda: bool(sessions.visible.any())),
        )

    def read(self, params: ReadParams, row: SessionRow) -> ReadResult:
        reading = Reading(self._db, self._reader.documents, row, params, self._window(params, row))
        return reading.result(to_session(self._catalog, row))

    def _start_reading(self) -> None:
        self._reader = IndexReader(self._db, self._catalog)
        self._scopes = Scopes(self._reader)
        self._expander: Expander | None = None

    def _without_filters(self, params: P) -> tuple[str, P]:
        def known(name: str) -> Collection[str]:
            reader = self._reader
            return reader.documents.tools if name == "tool" else set(map(folder_name, reader.sessions.by_folder))

        return split_filters(params, known) if params.inline_filters else (params.query, params)

    def _analyze(self, terms: list[Term], match: Match, scope: Scope) -> Analysis:
        if not self._expander or self._expander.frequencies is not scope.frequencies:
            self._expander = Expander(scope.frequencies)
        return analyze(terms, match, self._expander, scope.sessions)

    def _page(self, cursor: str | None, complete: bool, total: int, is_hidden: Callable[[], bool]) -> dict[str, Any]:
        fields = {"next_cursor": cursor, "complete": complete, "unreadable": len(self._catalog.unreadable)}
        return fields | {"total": total, "hidden_by_filters": None if total else is_hidden()}

    def _is_hidden_across(self, params: SearchParams, text: str) -> bool:
        if (params.session_filter, params.event_filter, params.exclude) == _UNFILTERED:
            return False
        scope = self._scopes.across_sessions(*_UNFILTERED)
        query = self._analyze(parse(text, params.prefix), params.match, scope)._replace(whole=None)
        if not query.words:
            return not text.strip() and bool(scope.sessions_with_events.any())
        return bool(SessionScores(scope, query, None).listed.any() or self._named_session(text.strip(), scope))

    def _window(self, params: ReadParams, row: SessionRow) -> Window | None:
        """Highlight what a search would find."""
        text = params.query or ""
        if text and params.inline_filters:
            text, _ = split_filters(SearchInParams(session_id=row.id, query=text))
        if not (terms := parse(text, params.prefix)):
            return None
        query = self._analyze(terms, params.match, self._scopes.in_session(row.id, EventFilter(), ()))
        highlighter = highlighter_for(query, [len(word.term.typed) for word in query.words])
        return lambda whole, width: best_excerpt(Text(whole), highlighter, width).passage()

    def _item(self, slot: int, scope: Scope, match: SessionMatch, is_named: bool) -> SessionHit:
        """A session that was not found by any of its events shows its first."""
        row, shown = self._reader.sessions[slot], None if is_named else match.shown
        if not shown:
            shown = show(self._reader.documents.get(row, int(scope.documents_of(slot)[0])), Highlighter(), scope.kinds)
        return SessionHit(to_session(self._catalog, row), to_hit(shown), match.hits, () if is_named else match.missing)

    def _named_session(self, query: str, scope: Scope) -> int:
        """Return the slot of the session whose id this is or starts, or else 0."""
        ids = [query] if query in self._catalog.by_id else []
        if not ids and len(query) >= _SHORTEST_ID_START:
            ids = list(islice(self._catalog.starting_with(query), 2))
        slot = self._reader.sessions.slots.get(ids[0], 0) if len(ids) == 1 else 0
        return slot if slot and scope.sessions_with_events[slot] else 0


def _mode(match: Match, has_exact_match: bool) -> Mode:
    return match if match != "auto" else "all" if has_exact_match else "any"


def _pager(query: Query, scope: object) -> Pager:
    """A cursor is bound to filters as they were typed, since `since:2h` means something else a minute later."""
    options = query.match, query.prefix, query.order, query.inline_filters, sorted(set(query.exclude))
    return Pager((query.query.lower().split(), options, _normalized(query.event_filter), scope), query)


def _normalized(wanted: SessionFilter | EventFilter) -> list[object]:
    """A filter's lists mean the same in any order."""
    values = attrs.astuple(wanted, recurse=False)
    return [sorted(set(map(repr, value))) if isinstance(value, tuple) else value for value in values]
