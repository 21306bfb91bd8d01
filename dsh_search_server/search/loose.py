"""Ranks matches for `any`: by the rarity of the clues in an event, around it, and across its session."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from dsh_search_server.documents.transcript import ORDINAL_BITS
from dsh_search_server.index.schema import SHELVES, Shelf
from dsh_search_server.index.store import integers
from dsh_search_server.search.cursors import ClueWeight, Weights
from dsh_search_server.search.database import Database, schema_of
from dsh_search_server.search.documents import Documents
from dsh_search_server.search.events import Events
from dsh_search_server.search.exact import ExactSearch
from dsh_search_server.search.expressions import any_of, shortened
from dsh_search_server.search.scope import Scope
from dsh_search_server.text.clues import Clue

Integers = NDArray[np.int64]
Scores = NDArray[np.float64]

# A clue is followed down the shelves until it has this many documents. A common word thus counts only in
# the strongest events, which bounds the work and loses little, since it weighs little.
ENOUGH_DOCUMENTS = 12_000
_VOICE_WEIGHT = {"said": 1.0, "tool": 0.65, "context": 0.4, "echo": 0.2}
# A long text holds many words by chance.
_SHELF_WEIGHT = np.array(
    [_VOICE_WEIGHT[s.voice] * (1 - 0.07 * max(0, math.log(min(s.longest, 16384) / 256, 2))) for s in SHELVES]
)
_NEARBY = 0.5
_WHOLE_SESSION = 1.0
_SHELF_BITS, _CLUE_BITS = 4, 5


class _Postings(NamedTuple):
    keys: Integers  # A document's id, and then its shelf's number.
    shelves_read: int


class _Sessions:
    """A scope as arrays. It also keeps the last query's postings: while typing, only the last word is new."""

    def __init__(self, scope: Scope) -> None:
        rows = scope.recent
        numbers = np.fromiter((row.number for row in rows), np.int64, len(rows))
        # Negative numbers index from the end.
        self.place = np.zeros(numbers.max(initial=0) - numbers.min(initial=0) + 1, np.int64)
        self.place[numbers] = np.arange(len(rows))
        self.lengths = np.fromiter((row.documents for row in rows), np.float64, len(rows))
        self.inherited = np.fromiter((row.inherited and scope.inherited(row) for row in rows), np.int64, len(rows))
        self.postings: dict[object, _Postings] = {}


_SESSIONS: WeakKeyDictionary[Scope, _Sessions] = WeakKeyDictionary()


class LooseSearch:
    def __init__(
        self,
        db: Database,
        documents: Documents,
        scope: Scope,
        events: Events,
        clues: Sequence[Clue],
        pinned: Weights | None,
    ) -> None:
        self._db, self._documents, self._scope, self._events = db, documents, scope, events
        self._sessions = sessions = _SESSIONS.get(scope) or _SESSIONS.setdefault(scope, _Sessions(scope))
        keys = [
            (clue, pinned.clues[n].shelves_read if pinned else None, events.identity) for n, clue in enumerate(clues)
        ]
        for key in sessions.postings.keys() - set(keys):
            del sessions.postings[key]
        for key in keys:
            if key not in sessions.postings:
                sessions.postings[key] = self._read(key[0], key[1])
        postings = [sessions.postings[key] for key in keys]
        counts = [self._counts_by_session(posting.keys) for posting in postings]
        self.weights = pinned or self._weigh(postings, counts)
        self._ids, self._scores = self._score_events(clues, postings)
        self._session_scores = self._score_sessions(counts)

    def best_documents(self) -> Iterator[int]:
        order = np.argsort(-self._scores, kind="stable")
        for _, tied in groupby(order, self._scores.__getitem__):
            yield from self._newest_first(self._ids[list(tied)].tolist())

    def documents_in_order(self, backwards: bool) -> Iterator[int]:
        return map(int, self._ids[::-1] if backwards else self._ids)

    def best_of_each_session(self, within: Scope | None = None) -> Iterator[int]:
        ids, scores = self._ids, self._scores
        starts = _run_starts(ids >> ORDINAL_BITS)
        if not len(starts):
            return
        ends, numbers = np.append(starts[1:], len(ids)), ids[starts] >> ORDINAL_BITS
        best, places = np.maximum.reduceat(scores, starts), self._sessions.place[numbers]
        order = np.lexsort((places, -(best + self._session_scores[places]).round(9)))
        for session in order if within is None else order[np.isin(numbers[order], list(within.by_number))]:
            own = slice(starts[session], ends[session])
            yield self._newest_first(ids[own][scores[own] == best[session]].tolist())[0]

    def _newest_first(self, tied: list[int]) -> list[int]:
        if len(tied) == 1:
            return tied
        select = f"SELECT id FROM {schema_of(tied[0])}.documents WHERE id IN carray(?) ORDER BY time DESC, id"
        return [document for (document,) in self._db.rows(select, (integers(tied),))]

    def _read(self, clue: Clue, depth: int | None) -> _Postings:
        if shortened(clue.terms[:1]) != clue.terms[:1] and clue.required:
            return self._read_long_quotation(clue)
        expression = any_of(shortened([term])[0] for term in clue.terms)
        is_bounded = depth is None and not clue.required
        found, total, shelves_read = [np.empty(0, np.int64)], 0, 0
        for shelf in SHELVES[:depth]:
            if self._events.searches(shelf):
                room = ENOUGH_DOCUMENTS - total if is_bounded and total > ENOUGH_DOCUMENTS // 10 else None
                ids = self._select(shelf, expression, -1 if room is None else max(0, room) + 1)
                if room is not None and len(ids) > room:
                    break
                found.append(ids << _SHELF_BITS | shelf.number)
                total += len(ids)
            shelves_read += 1
        return _Postings(self._own(np.concatenate(found)), shelves_read)

    def _read_long_quotation(self, clue: Clue) -> _Postings:
        exact = ExactSearch(self._db, self._documents, self._scope, self._events, clue.terms)
        select = "SELECT id << ? | shelf FROM {}.documents WHERE id = ?"
        keys = [self._db.rows(select.format(schema_of(i)), (_SHELF_BITS, i))[0][0] for i in exact.best_documents()]
        return _Postings(np.array(keys, np.int64), len(SHELVES))

    def _select(self, shelf: Shelf, expression: str, limit: int) -> Integers:
        events, lists = self._events, []
        for schema, condition, values in self._scope.stretches:
            join = f"CROSS JOIN {schema}.documents d ON d.id = f.rowid" if events.condition else ""
            for columns, sql in events.routes(shelf):
                # One string for all rows: handing them to Python one by one would cost more than finding them.
                [(ids,)] = self._db.rows(
                    f"""SELECT group_concat(id) FROM (SELECT f.rowid AS id FROM {schema}.{shelf.table}(?) f {join}
                    WHERE {condition}{events.condition}{sql} LIMIT ?)""",
                    (columns + expression, *values, *events.values, limit),
                )
                lists += [ids] if ids else []
        return np.fromstring(",".join(lists), np.int64, sep=",")

    def _own(self, keys: Integers) -> Integers:
        """Drop what forks inherited from parents that are in scope."""
        sessions = self._sessions
        if self._events.counts_inherited or not sessions.inherited.any():
            return keys
        ids = keys >> _SHELF_BITS
        return np.compress(ids % (1 << ORDINAL_BITS) >= sessions.inherited[sessions.place[ids >> ORDINAL_BITS]], keys)

    def _counts_by_session(self, keys: Integers) -> NDArray[Any]:
        places = self._sessions.place[keys >> _SHELF_BITS + ORDINAL_BITS]
        return np.bincount(places, _SHELF_WEIGHT[keys % (1 << _SHELF_BITS)], len(self._scope))

    def _weigh(self, postings: list[_Postings], counts: list[NDArray[Any]]) -> Weights:
        documents, sessions = float(self._sessions.lengths.sum()), len(self._scope)
        clues = []
        for posting, count in zip(postings, counts, strict=True):
            # What was left unread is at least as much again.
            frequency = len(posting.keys) if posting.shelves_read == len(SHELVES) else 2 * ENOUGH_DOCUMENTS
            in_sessions = _rarity(int(np.count_nonzero(count)), sessions)
            clues.append(ClueWeight(_rarity(frequency, documents), in_sessions, posting.shelves_read))
        return Weights(clues, max(1, documents / max(1, sessions)))

    def _score_events(self, clues: Sequence[Clue], postings: list[_Postings]) -> tuple[Integers, Scores]:
        tagged = np.sort(np.concatenate([p.keys << _CLUE_BITS | n for n, p in enumerate(postings)]))
        starts = _run_starts(tagged >> _CLUE_BITS)
        if not len(starts):
            return tagged, np.empty(0)
        # For each document, a bit for each clue that it holds.
        held: Integers = np.bitwise_or.reduceat(1 << (tagged & (1 << _CLUE_BITS) - 1), starts)
        keys = tagged[starts] >> _CLUE_BITS
        ids, shelf_weights = keys >> _SHELF_BITS, _SHELF_WEIGHT[keys & (1 << _SHELF_BITS) - 1]
        # A question and its answer are neighbours, and often share the clues between them.
        are_neighbours = np.diff(ids) == 1
        nearby = np.zeros_like(held)
        nearby[1:] = held[:-1] * are_neighbours
        nearby[:-1] |= held[1:] * are_neighbours
        scores = shelf_weights * (self._weight_of(held) + _NEARBY * self._weight_of(nearby & ~held))
        if required := sum(1 << n for n, clue in enumerate(clues) if clue.required):
            passes = held & required == required
            return ids[passes], scores[passes]
        return ids, scores

    def _weight_of(self, bits: Integers) -> Scores:
        """Sum the weights of the clues whose bits are set, by table, eight clues at a time."""
        weights, total = [clue.in_events for clue in self.weights.clues], np.zeros(len(bits))
        for first in range(0, len(weights), 8):
            sums = np.zeros(1)
            for weight in weights[first : first + 8]:
                sums = np.concatenate([sums, sums + weight])
            total += sums[bits >> first & 255]
        return total

    def _score_sessions(self, counts: list[NDArray[Any]]) -> Scores:
        """Score as BM25 does: counts saturate, and a long session needs more of them."""
        damping = 1.2 * (0.25 + 0.75 * self._sessions.lengths / self.weights.mean_length)
        scores = np.zeros(len(self._scope))
        for clue, count in zip(self.weights.clues, counts, strict=True):
            scores += clue.in_sessions * 2.2 * count / (count + damping)
        return _WHOLE_SESSION * scores


def _rarity(having: float, among: float) -> float:
    return round(math.log(1 + (max(0, among - having) + 0.5) / (having + 0.5)), 4)


def _run_starts(values: Integers) -> Integers:
    return np.flatnonzero(np.concatenate([[len(values) > 0], values[1:] != values[:-1]]))
