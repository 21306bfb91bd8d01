"""What one request may see, once its filters, its exclusions and the repeats in forks are taken away."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from dsh_search_server.model import EventFilter, SessionFilter
from dsh_search_server.search import tuning
from dsh_search_server.search.filters.events import EventSieve
from dsh_search_server.search.filters.forks import Forks
from dsh_search_server.search.filters.sessions import passing_sessions
from dsh_search_server.search.reader.cache import Cache
from dsh_search_server.search.reader.database import Floats, Integers, Mask, concatenate
from dsh_search_server.search.reader.frequencies import Frequencies
from dsh_search_server.search.reader.reader import IndexReader
from dsh_search_server.storage.schema import LABELS
from dsh_search_server.text.query import Phrase, joined, parse

T = TypeVar("T")
_IS_SAID = np.array([not label.is_echo and label.kind in tuning.SAID for label in LABELS])
# A picker goes back and forth between its search and a preview or two.
_KEPT = 4


class Scope:
    """The sessions that pass, and the rows of theirs that do."""

    def __init__(
        self, frequencies: Frequencies, sessions: Mask, sieve: EventSieve, excluded: Integers, repeats: Integers
    ) -> None:
        self.frequencies, self.reader, self._sieve = frequencies, frequencies.reader, sieve
        self.kinds = sieve.kinds
        # Where only some rows pass, the frequencies of the whole history do not apply.
        self.sessions, self._partial, self._in_sql = sieve.prepare(sessions)
        self._is_hidden: Mask | None = None
        slots_of, mask = self.reader.slots_of, self.reader.sessions.mask
        # Forks of which nothing but the repeats is hidden.
        self.forks = mask(slots_of(repeats)) & ~mask(slots_of(excluded)) & ~self._partial & self.sessions
        if len(hidden := concatenate([excluded, repeats])):
            self._is_hidden = np.zeros(len(self.reader.rows.number), bool)
            self._is_hidden[self.reader.rows.with_other_parts(hidden)] = True
            self._partial = self._partial.copy()
            self._partial[self.reader.slots_of(hidden)] = True
            self._partial &= self.sessions
        self._is_sieved = bool(self._partial.any())
        self._known: Cache[Any] = Cache(tuning.SCORES_CACHED)

    def remembered(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Keep something about the size of a score for each session, since a keystroke changes only one word."""
        value: T = self._known.get(key, compute)
        return value

    def frequency(self, phrases: tuple[Phrase, ...]) -> Floats:
        """Return how much each session says any of the phrases."""
        found = self.frequencies.of(*phrases).by_session * self.sessions
        if not self._is_sieved:
            return found
        sieved = self.remembered(phrases, lambda: self.frequencies.in_rows(phrases, self._passing_in_partial))
        return np.where(self._partial, sieved, found)

    def rows(self, phrases: tuple[Phrase, ...], among: Mask) -> Integers:
        """Return the passing rows of some sessions that hold any of the phrases. A row may come more than once."""
        is_held = among.any() and (among & self.frequencies.of(*phrases).holders).any()
        return self.passing(self.frequencies.matcher.rows(phrases, among)) if is_held else concatenate([])

    def passing(self, rows: Integers) -> Integers:
        if not self._is_sieved:
            return rows
        passes = self._sieve.passes(rows, self._in_sql)
        return rows.compress(passes if self._is_hidden is None else passes & ~self._is_hidden.take(rows))

    @cached_property
    def sessions_with_events(self) -> Mask:
        reader, partial = self.reader, np.flatnonzero(self._partial)
        found = self.sessions & ~self._partial & (reader.sessions.columns["documents"] > 0)
        if len(partial) > tuning.SESSIONS_READ_APART:
            rows = np.flatnonzero(reader.rows.number)
        else:
            rows = reader.rows_of(*partial.tolist())
        found[reader.slots_of(self.passing(rows))] = True
        return found & self.sessions

    def documents_of(self, slot: int) -> Integers:
        """Return a session's passing documents, in order."""
        rows = self.passing(self.reader.rows_of(slot))
        return self.reader.rows.documents(rows[np.unique(self.reader.rows.ordinal[rows], return_index=True)[1]])

    def _passing_in_partial(self, rows: Integers) -> Integers:
        return self.passing(self.reader.of_sessions(rows, self._partial))


class SessionScope(Scope):
    """One session. Its rows are read directly, as nothing is gained from knowing about the others."""

    def rows(self, phrases: tuple[Phrase, ...], among: Mask) -> Integers:
        return self.passing(self.frequencies.matcher.rows(phrases, among))


class Scopes:
    """Keeps the last few scopes until the index changes, since one keystroke after another has the same filters."""

    def __init__(self, reader: IndexReader) -> None:
        self._reader, self._forks = reader, Forks(reader)
        self._sieves: Cache[EventSieve] = Cache(_KEPT)
        self._scopes: Cache[Scope] = Cache(_KEPT)
        self._frequencies = Frequencies(reader)

    def across_sessions(self, wanted: SessionFilter, events: EventFilter, exclude: tuple[str, ...]) -> Scope:
        def compute() -> Scope:
            reader = self._reader
            sessions = passing_sessions(reader, wanted)
            excluded = self._rows_holding(exclude, sessions)
            sessions[reader.slots_of(excluded[_IS_SAID[reader.rows.label[excluded]]])] = False
            # A copy can be on another surface than its original.
            repeats = excluded[:0] if events.surface is not None else self._forks.repeated_rows(sessions)
            return Scope(self._frequencies, sessions, self._sieve(events), excluded, repeats)

        return self._current().get((wanted, events, exclude), compute)

    def in_session(self, session_id: str, events: EventFilter, exclude: tuple[str, ...]) -> Scope:
        def compute() -> Scope:
            only = self._reader.sessions.mask([self._reader.sessions.slots[session_id]])
            excluded = self._rows_holding(exclude, only)
            return SessionScope(self._frequencies, only, self._sieve(events), excluded, excluded[:0])

        return self._current().get((session_id, events, exclude), compute)

    def _current(self) -> Cache[Scope]:
        if self._frequencies.version != self._reader.version:
            self._frequencies, self._scopes = Frequencies(self._reader), Cache(_KEPT)
        return self._scopes

    def _sieve(self, events: EventFilter) -> EventSieve:
        return self._sieves.get(events, lambda: EventSieve(self._reader, events))

    def _rows_holding(self, texts: tuple[str, ...], among: Mask) -> Integers:
        matcher = self._frequencies.matcher
        return concatenate([matcher.rows(joined(terms).phrases, among) for terms in map(parse, texts) if terms])
