"""Ranks sessions: all of them by their words, and then the first few again by their best events."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from dsh_search_server.model import Order
from dsh_search_server.search import tuning
from dsh_search_server.search.filters.scope import Scope
from dsh_search_server.search.hits import Shown, highlighter_for, show
from dsh_search_server.search.query.words import Analysis
from dsh_search_server.search.ranking.events import Events, rows_of_word, score_events
from dsh_search_server.search.ranking.order import by_date, highest_first, in_order
from dsh_search_server.search.ranking.sessions import SessionScores, Statistics
from dsh_search_server.search.reader.database import concatenate
from dsh_search_server.storage.arrays import differs


class BestEvent(NamedTuple):
    document: int
    score: float
    hits: int


class SessionMatch(NamedTuple):
    shown: Shown | None = None
    hits: int = 0
    missing: tuple[str, ...] = ()


class SessionSearch:
    def __init__(self, scope: Scope, query: Analysis, order: Order, pinned: Statistics | None) -> None:
        self._scope, self._query, self._order, self._sessions = scope, query, order, scope.reader.sessions
        self.scores = scores = SessionScores(scope, query, pinned)
        # With no rank to push them down, partial matches would bury the full ones.
        self.listed = scores.is_full if order != "relevance" and scores.statistics.has_full_match else scores.listed
        self._highlighter = highlighter_for(query, scores.weights)
        self._best: dict[int, BestEvent | None] = {}
        self._shown: dict[int, Shown] = {}

    def slots(self) -> Iterator[int]:
        sessions, scores = self._sessions, self.scores
        if self._order != "relevance":
            return by_date(sessions, self.listed, self._order == "newest")
        tiers = (self.listed & (scores.tiers == tier) for tier in range(scores.tiers.max(), -1, -1))
        ranked = chain.from_iterable(highest_first(sessions, tier, scores.scores) for tier in tiers)
        first = list(islice(ranked, tuning.RERANKED_SESSIONS))
        best, slots = self._best_events(first), np.array(first, np.int64)
        bonus = scores.penalties.take(slots) * [self._bonus(slot, best[slot]) for slot in first]
        reranked = (scores.scores.take(slots) + bonus).round(9)
        return chain(in_order(sessions, slots, reranked, scores.tiers.take(slots)), ranked)

    def matches(self, slots: Sequence[int]) -> dict[int, SessionMatch]:
        found, matches = self._best_events(slots), {}
        for slot in slots:
            shown, hits = (self._show(slot, best), best.hits) if (best := found[slot]) else (None, 0)
            matches[slot] = SessionMatch(shown, hits, self.scores.missing(slot))
        return matches

    def _best_events(self, slots: Sequence[int]) -> Mapping[int, BestEvent | None]:
        """A session that matches only by its folder's name has none."""
        new = [slot for slot in slots if slot not in self._best]
        for start in range(0, len(new), tuning.RERANKED_SESSIONS):
            self._best |= self._find_best(new[start : start + tuning.RERANKED_SESSIONS])
        return self._best

    def _show(self, slot: int, best: BestEvent) -> Shown:
        if slot not in self._shown:
            document = self._scope.reader.documents.get(self._sessions[slot], best.document)
            self._shown[slot] = show(document, self._highlighter, self._scope.kinds)
        return self._shown[slot]

    def _bonus(self, slot: int, best: BestEvent | None) -> float:
        """The index is slow to tell whether a word's first letters follow a phrase, but the event's text is at hand."""
        if not best:
            return 0
        whole = self._query.whole
        is_adjacent = bool(whole and whole.unfinished and self._show(slot, best).excerpt.is_adjacent)
        return best.score * (tuning.BEST_EVENT + tuning.ADJACENCY * is_adjacent)

    def _find_best(self, slots: list[int]) -> dict[int, BestEvent | None]:
        scope, scores, reader = self._scope, self.scores, self._scope.reader
        among, words, found = self._sessions.mask(slots), self._query.words, {}
        with_room, room = among.copy(), np.full(len(among), tuning.MOST_EVENT_WORDS, np.int16)
        for place in sorted(range(len(words)), key=lambda place: -scores.weights[place]):
            found[place] = rows_of_word(scope, words[place], among if words[place].is_required else with_room)
            if len(words) > tuning.MOST_EVENT_WORDS and any(variant.lists for variant in words[place].variants):
                room[reader.slots_of(concatenate(found[place]))] -= 1
                with_room &= room > 0
        phrases = [(reader.of_sessions(rows, among), earned) for rows, earned in scores.phrases]
        events = score_events(reader, self._query, [found[place] for place in sorted(found)], scores.weights, phrases)
        return dict.fromkeys(slots) | dict(self._best_of_each(events))

    def _best_of_each(self, events: Events) -> Iterator[tuple[int, BestEvent]]:
        firsts = differs(events.slots).nonzero()[0]
        hits, highest = np.diff(firsts, append=len(events.slots)), np.maximum.reduceat(events.scores, firsts)
        is_best = events.scores == highest.repeat(hits)
        tied, ends = events.documents.compress(is_best).tolist(), is_best.cumsum().take(firsts + hits - 1).tolist()
        columns = events.slots.take(firsts).tolist(), pairwise([0, *ends]), highest.tolist(), hits.tolist()
        for slot, (start, end), score, count in zip(*columns, strict=True):
            yield slot, BestEvent(next(self._scope.reader.documents.newest_first(tied[start:end])), score, count)
