"""Ranks the events of one session. A word's rarity is measured among those events."""

from collections.abc import Iterator

import numpy as np

from dsh_search_server.model import Order
from dsh_search_server.search.filters.scope import Scope
from dsh_search_server.search.hits import highlighter_for
from dsh_search_server.search.query.words import Analysis
from dsh_search_server.search.ranking.events import rows_of_word, score_events
from dsh_search_server.search.ranking.order import in_batches
from dsh_search_server.search.ranking.phrases import phrase_rows
from dsh_search_server.search.ranking.sessions import rarity
from dsh_search_server.search.reader.database import concatenate
from dsh_search_server.storage.arrays import distinct
from dsh_search_server.storage.schema import SessionRow


class EventSearch:
    def __init__(self, scope: Scope, query: Analysis, order: Order, session: SessionRow, lists_all: bool) -> None:
        self._reader, self._order = scope.reader, order
        found = [rows_of_word(scope, word, scope.sessions) for word in query.words]
        weights = [
            word.weight * rarity(len(distinct(concatenate(own))), session.documents)
            for word, own in zip(query.words, found, strict=True)
        ]
        phrases = [(rows, size * sum(weights)) for rows, size, _ in phrase_rows(scope, query, scope.sessions)]
        events = score_events(scope.reader, query, found, weights, phrases)
        self.has_exact_match = lists_all or bool(events.is_exact.any())
        listed = events.is_full if order != "relevance" and events.is_full.any() else slice(None)
        self._documents, self._scores = events.documents[listed], events.scores[listed]
        if lists_all and scope.sessions.any():  # The query is nothing but filters.
            self._documents = scope.documents_of(scope.reader.sessions.slots[session.id])
            self._scores = np.zeros(len(self._documents))
        self.highlighter = highlighter_for(query, weights)

    def __len__(self) -> int:
        return len(self._documents)

    def documents(self) -> Iterator[int]:
        if self._order != "relevance":
            yield from map(int, self._documents[:: -1 if self._order == "newest" else 1])
            return
        for places in in_batches(self._scores):
            documents, scores = self._documents.take(places), self._scores.take(places)
            for score in sorted(set(scores.tolist()), reverse=True):
                yield from self._reader.documents.newest_first(documents.compress(scores == score).tolist())
