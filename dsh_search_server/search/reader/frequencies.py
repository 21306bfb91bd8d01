"""How much each session says a term: its frequency, in occurrences in an answer."""

from collections import defaultdict
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from dsh_search_server.search import tuning
from dsh_search_server.search.reader.cache import Cache
from dsh_search_server.search.reader.database import Floats, Integers, Mask, concatenate
from dsh_search_server.search.reader.matcher import Matcher, is_positional, whole_terms
from dsh_search_server.search.reader.reader import IndexReader
from dsh_search_server.search.reader.roles import EACH, FREQUENCY_OF_ROLES, ONCE, ROLE_BITS
from dsh_search_server.storage.arrays import differs, distinct
from dsh_search_server.storage.starts import is_indexed
from dsh_search_server.text.query import Phrase

_COMPLETIONS_KEPT = 8
_ROLE_MASK = (1 << ROLE_BITS) - 1


class Occurrences(NamedTuple):
    by_session: Floats
    holders: Mask
    sessions: float


class Frequencies:
    """Over all visible sessions, in one version of the index."""

    def __init__(self, reader: IndexReader) -> None:
        self.reader, self.version, self.matcher = reader, reader.version, Matcher(reader)
        self._known: Cache[Occurrences] = Cache(tuning.FREQUENCY_CACHE_BYTES, lambda found: found.by_session.nbytes)
        self._completions: Cache[list[str]] = Cache(_COMPLETIONS_KEPT)
        self._shares = 1 / reader.sessions.copies
        self._run_starts = differs(reader.rows.number).nonzero()[0]  # Of each run of one session's rows.
        self._run_slots = reader.slots_of(self._run_starts)
        self._nowhere = Occurrences(np.zeros(len(reader.sessions)), np.zeros(len(reader.sessions), bool), 0)

    def of(self, *phrases: Phrase) -> Occurrences:
        def compute() -> Occurrences:
            by_session = self.reader.remembered("frequency", phrases, lambda: self.in_rows(phrases))
            if not (holders := by_session > 0).any():
                return self._nowhere
            return Occurrences(by_session, holders, self._count(by_session > tuning.ECHOED_FREQUENCY))

        return self._known.get(phrases, compute)

    def sessions_with(self, *phrases: Phrase, among: Mask | None = None) -> float:
        found = self.of(*phrases)
        if among is None or not found.sessions:
            return found.sessions
        return self._count((found.by_session > tuning.ECHOED_FREQUENCY) & among)

    def completions(self, prefix: str) -> list[str]:
        """Return the terms that start so, the commonest first."""

        def compute() -> list[str]:
            lists, said = self.reader.postings.completions(prefix), defaultdict[str, float](float)
            if lists.terms:
                keys, firsts = self.reader.rows.key.take(lists.rows), lists.firsts
                is_visible = keys > _ROLE_MASK
                sums = np.add.reduceat(EACH.take((keys & _ROLE_MASK) * is_visible), firsts).tolist()
                for place in np.flatnonzero(np.logical_or.reduceat(is_visible, firsts)).tolist():
                    said[lists.terms[place]] += sums[place]
            return sorted(said, key=lambda term: (-said[term], term))

        return self._completions.get(prefix, compute)

    def in_rows(self, phrases: tuple[Phrase, ...], passing: Callable[[Integers], Integers] | None = None) -> Floats:
        """Return how much each session says any of the phrases, in all its rows or in those that pass."""
        postings, groups, found = self.reader.postings, list[Integers](), list[Floats]()
        if terms := whole_terms(phrases):
            groups.append(postings.rows(terms))
        # A row counts as one occurrence of a phrase, since FTS5 does not say how many there are.
        if longer := [self.matcher.everywhere(phrase) for phrase in phrases if is_positional(phrase)]:
            groups.append(distinct(concatenate(longer)))
        for prefix in (tokens[0] for tokens, unfinished in phrases if unfinished and len(tokens) == 1):
            if is_indexed(prefix):
                holds = postings.have_start(prefix)
                found.append(self._by_roles(self.reader.rows.mask(passing(holds.nonzero()[0])) if passing else holds))
            else:
                groups.append(postings.completions(prefix).rows)
        found += [self._sum(passing(rows) if passing else rows) for rows in groups if len(rows)]
        return reduce(np.maximum, found) if found else self._nowhere.by_session

    def _count(self, holds: Mask) -> float:
        """Runs of one job count as one session, and an earlier search for the same typo as none."""
        return round(float(self._shares @ holds), 6)

    def _sum(self, rows: Integers) -> Floats:
        counts, sessions = np.bincount(self.reader.rows.key.take(rows)), len(self.reader.sessions)
        keys = (counts > 0).nonzero()[0]
        roles = keys & _ROLE_MASK
        frequencies = np.bincount(keys >> ROLE_BITS, EACH.take(roles) * counts.take(keys) + ONCE.take(roles), sessions)
        frequencies[0] = 0
        return frequencies.astype(float, copy=False)  # For no rows at all, numpy gives integers.

    def _by_roles(self, holds: Mask) -> Floats:
        """A word's first letters are in most rows, so those are taken a run at a time."""
        of_runs = np.bitwise_or.reduceat(self.reader.rows.role_bit * holds.view(np.uint8), self._run_starts)
        roles = np.zeros(len(self.reader.sessions), np.uint8)
        np.bitwise_or.at(roles, self._run_slots, of_runs)
        roles[0] = 0
        frequencies: Floats = FREQUENCY_OF_ROLES.take(roles)
        return frequencies
