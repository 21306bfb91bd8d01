"""Scores every session of a scope at once: BM25 over all of its text, and a bonus for the whole query as a phrase."""

import math
from collections import defaultdict
from itertools import islice, pairwise
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from dsh_search_server.search import tuning
from dsh_search_server.search.filters.scope import Scope
from dsh_search_server.search.query.words import Analysis
from dsh_search_server.search.ranking.events import KIND_WEIGHTS, document_keys, rows_of_word
from dsh_search_server.search.ranking.evidence import Bm25, evidence_of
from dsh_search_server.search.ranking.order import highest_first
from dsh_search_server.search.ranking.phrases import phrase_rows
from dsh_search_server.search.reader.database import Floats, Integers, Mask, concatenate


class Statistics(NamedTuple):
    """What a first page learned from the whole scope. A cursor keeps it, so that unrelated work moves nothing."""

    mean_length: Annotated[float, msgspec.Meta(ge=1)]
    rarities: list[Annotated[float, msgspec.Meta(ge=0, le=100)]]
    has_full_match: bool
    has_exact_match: bool  # Some session has every word as it was typed.


def rarity(having: float, among: float) -> float:
    return round(math.log(1 + (max(0, among - having) + 0.5) / (having + 0.5)), 4)


class SessionScores:
    """Only `listed` sessions match. They go in order of `tiers`, and within a tier in order of `scores`."""

    def __init__(self, scope: Scope, query: Analysis, pinned: Statistics | None) -> None:
        self._scope, self._query, sessions = scope, query, scope.reader.sessions
        self._count = int(np.count_nonzero(scope.sessions))
        pinned = pinned if pinned and len(pinned.rarities) == len(query.words) else None
        mean_length = pinned.mean_length if pinned else None
        bm25 = scope.remembered((Bm25, mean_length), lambda: Bm25(scope, mean_length))
        self._holds: list[Mask] = []
        self.weights: list[float] = []
        rarities = []
        scores, covered = np.zeros((2, len(sessions)))
        listed, is_sure, is_exact = np.zeros(len(sessions), bool), np.zeros(len(sessions), bool), scope.sessions
        for place, word in enumerate(query.words):
            evidence = evidence_of(word, scope, bm25, counts_folders=query.forgives)
            rarities.append(pinned.rarities[place] if pinned else self._rarity(evidence.scores > 0))
            self.weights.append(word.weight * rarities[-1])
            self._holds.append(evidence.holds)
            scores += self.weights[-1] * evidence.scores
            covered += self.weights[-1] * (evidence.scores > 0)
            listed |= evidence.lists
            if not word.is_hint:
                is_sure, is_exact = is_sure | evidence.is_sure, is_exact & evidence.is_typed
        self.listed = self._with_required_words(listed)
        self._terms = {typed: self._has_term(places) for typed, places in query.terms.items()}
        self.is_full: Mask = np.all([self.listed, *self._terms.values()], axis=0)
        has_matches = bool(self.is_full.any()), bool((is_exact & self.listed).any())
        self.statistics = pinned or Statistics(bm25.mean_length, rarities, *has_matches)
        self.phrases: list[tuple[Integers, float]] = []  # Rows, and what the phrase in them earns.
        bonus, has_exact_text = self._phrase_bonus()
        scores = (scores * (covered / max(covered.max(), 1e-9)) ** tuning.COVERAGE + bonus).round(9)
        self.penalties = self._penalties(scores)
        self.scores = scores * self.penalties
        # What counts before any score, the weightiest first. A session of nothing but guesses comes last.
        has_quoted = np.all([scope.sessions, *(self._holds[place] for place in query.quoted)], axis=0)
        self.tiers = np.int8(4) * has_quoted + np.int8(2) * has_exact_text + (is_sure | (len(query.terms) > 1))

    def missing(self, slot: int) -> tuple[str, ...]:
        return tuple(typed for typed, holds in self._terms.items() if not holds[slot])

    def _rarity(self, holds: Mask) -> float:
        return rarity(int(np.count_nonzero(holds)), self._count)

    def _has_term(self, places: list[int]) -> Mask:
        """A run of Chinese is overlapping pairs, of which some span two words. Each character must be in some pair."""
        pairs = [self._holds[place] for place in places]
        has_term = pairs[0] & pairs[-1]
        for before, after in pairwise(pairs):
            has_term &= before | after
        return has_term

    def _with_required_words(self, listed: Mask) -> Mask:
        """Keep the sessions in which one event holds every required word."""
        words, reader, keys = self._query.words, self._scope.reader, None
        required = sorted((n for n, word in enumerate(words) if word.is_required), key=lambda n: -self.weights[n])
        for place in required:
            listed = listed & self._holds[place]
        is_settled = len(words) == 1 or not required
        for place in () if is_settled else required:
            rows = concatenate(rows_of_word(self._scope, words[place], listed))
            own = document_keys(reader, rows)
            is_kept = slice(None) if keys is None else np.isin(own, keys, kind="sort")
            keys, listed = own[is_kept], reader.sessions.mask(reader.slots_of(rows[is_kept]))
        return listed

    def _penalties(self, scores: Floats) -> Floats:
        """The best few runs of a job stand for all of them. A run that matches far better than most is left alone."""
        sessions = self._scope.reader.sessions
        is_run = self.listed & (sessions.copies > tuning.REPEATS_BY_HAND)
        penalties, jobs = np.where(is_run, tuning.FURTHER_RUN, 1.0), defaultdict[int, list[int]](list)
        best = list(islice(highest_first(sessions, is_run, scores, tuning.RUNS_CONSIDERED), tuning.RUNS_CONSIDERED))
        for slot, prompts in zip(best, sessions.columns["prompts"].take(best).tolist(), strict=True):
            jobs[prompts].append(slot)
        for runs in jobs.values():
            usual = scores[runs[tuning.REPEATS_BY_HAND]] if len(runs) > tuning.REPEATS_BY_HAND else 0
            penalties[runs[: tuning.FIRST_RUNS]] = tuning.FIRST_RUN
            penalties[[slot for slot in runs if scores.item(slot) > tuning.UNUSUAL_RUN * usual]] = 1
        return penalties

    def _phrase_bonus(self) -> tuple[Floats, Mask]:
        """Also return the sessions with the very text that was typed, where that is long enough to be a quotation."""
        reader, sessions = self._scope.reader, self._scope.reader.sessions
        bonus, has_exact_text = np.zeros(len(sessions)), np.zeros(len(sessions), bool)
        for rows, size, is_exact in phrase_rows(self._scope, self._query, self.listed):
            weights = np.zeros(len(sessions))
            np.maximum.at(weights, reader.slots_of(rows), KIND_WEIGHTS[reader.rows.label[rows]])
            earned = size * self._rarity(weights > 0)
            bonus = np.maximum(bonus, tuning.PHRASE * earned * weights)
            self.phrases.append((rows, earned))
            if is_exact and size + 1 >= tuning.EXACT_TEXT_WORDS:
                has_exact_text = weights > tuning.KIND_WEIGHT["context"]
                has_exact_text &= sessions.copies_among(has_exact_text) <= tuning.REPEATS_BY_HAND
        return bonus, has_exact_text
