"""Scores the events of a few sessions by the rarity of the words that each holds."""

from collections.abc import Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from dsh_search_server.documents.transcript import ORDINAL_BITS
from dsh_search_server.search import tuning
from dsh_search_server.search.filters.scope import Scope
from dsh_search_server.search.query.words import Analysis, Word
from dsh_search_server.search.reader.database import Floats, Integers, Mask, concatenate
from dsh_search_server.search.reader.reader import IndexReader
from dsh_search_server.storage.arrays import grouping
from dsh_search_server.storage.schema import LABELS

KIND_WEIGHTS = np.array([tuning.ECHO_WEIGHT if label.is_echo else tuning.KIND_WEIGHT[label.kind] for label in LABELS])
LABEL_WEIGHTS = KIND_WEIGHTS * tuning.DOUBLING ** np.array([max(0, label.length_bits - 8) for label in LABELS])


class Events(NamedTuple):
    """Matching documents, in order of slot and then of seq."""

    slots: Integers
    documents: Integers
    scores: Floats
    is_full: Mask  # It holds every word,
    is_exact: Mask  # and as it was typed.


def rows_of_word(scope: Scope, word: Word, among: Mask) -> list[Integers]:
    """Return the rows of each variant."""
    return [scope.rows(variant.phrases, among) for variant in word.variants]


def document_keys(reader: IndexReader, rows: Integers) -> Integers:
    """Both parts of a message get one key, and neighbours get keys that differ by one."""
    return reader.slots_of(rows) << ORDINAL_BITS + 1 | reader.rows.ordinal.take(rows)


def score_events(
    reader: IndexReader,
    query: Analysis,
    found: Sequence[list[Integers]],
    rarities: Sequence[float],
    phrases: Sequence[tuple[Integers, float]],
) -> Events:
    """`phrases` has the rows that hold the whole query, or most of it, and what that earns."""
    rows = concatenate([*chain(*found), *(rows for rows, _ in phrases)])
    keys, first, places = grouping(document_keys(reader, rows))
    weights, scores, nearby, bonus = np.zeros((4, len(keys)))
    row_weights = LABEL_WEIGHTS.take(reader.rows.label.take(rows))
    np.maximum.at(weights, places, row_weights)
    is_listed, is_full, is_exact, is_allowed = np.zeros(len(keys), bool), *np.ones((3, len(keys)), bool)
    follows, end = keys[1:] == keys[:-1] + 1, 0
    for word, by_variant, rarity in zip(query.words, found, rarities, strict=True):
        values, (is_same_word, is_typed) = np.zeros(len(keys)), np.zeros((2, len(keys)), bool)
        for variant, own in compress(zip(word.variants, by_variant, strict=True), map(len, by_variant)):
            span = slice(end, end := end + len(own))
            np.maximum.at(values, places[span], variant.strength * row_weights[span])
            marked = variant.lists, not variant.is_other_word, variant.is_typed
            for mask in compress((is_listed, is_same_word, is_typed), marked):
                mask[places[span]] = True
        holds = values > 0
        scores += rarity * values
        nearby[1:] += rarity * (follows & (holds[:-1] > holds[1:]))
        nearby[:-1] += rarity * (follows & (holds[1:] > holds[:-1]))
        if not word.is_hint:
            is_full &= is_same_word
            is_exact &= is_typed
        if word.is_required:
            is_allowed &= holds
    scores += tuning.NEIGHBOUR * weights * nearby
    scores *= 1 + tuning.EVERY_WORD * (is_full & (weights == 1) & (len(query.terms) > 1))
    for own, earned in phrases:
        span = slice(end, end := end + len(own))
        np.maximum.at(bonus, places[span], earned * row_weights[span])
    kept = (is_listed & is_allowed).nonzero()[0]
    documents = reader.rows.documents(rows.take(first.take(kept)))
    slots, scores = keys.take(kept) >> ORDINAL_BITS + 1, (scores + bonus).take(kept).round(9)
    return Events(slots, documents, scores, is_full.take(kept), is_exact.take(kept))
