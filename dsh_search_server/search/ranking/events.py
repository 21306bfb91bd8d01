"""Scores the events of a few sessions by the rarity of the words that each holds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dsh_search_server.documents.transcript import ORDINAL_BITS
from dsh_search_server.search import tuning
from dsh_search_server.search.filters.scope import Scope
from dsh_search_server.search.query.words import Analysis, Word
from dsh_search_server.search.reader.database import Floats, Integers, Mask, concatenate
from dsh_search_server.search.reader.reader import IndexReader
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


class WordRows(NamedTuple):
    """The rows that hold a word, each with the place of its variant."""

    rows: Integers
    variants: Integers


def rows_of_word(scope: Scope, word: Word, among: Mask) -> WordRows:
    found = [scope.rows(variant.phrases, among) for variant in word.variants]
    return WordRows(concatenate(found), np.repeat(np.arange(len(found)), [len(rows) for rows in found]))


def document_keys(reader: IndexReader, rows: Integers) -> Integers:
    """Both parts of a message get one key, and neighbours get keys that differ by one."""
    return reader.slots_of(rows) << ORDINAL_BITS + 1 | reader.rows.ordinal[rows]


def score_events(
    reader: IndexReader,
    query: Analysis,
    found: Sequence[WordRows],
    rarities: Sequence[float],
    phrases: Sequence[tuple[Integers, float]],
) -> Events:
    """`phrases` has the rows that hold the whole query, or most of it, and what that earns."""
    rows = concatenate([*(word.rows for word in found), *(rows for rows, _ in phrases)])
    keys, first, places = np.unique(document_keys(reader, rows), return_index=True, return_inverse=True)
    weights, scores, nearby = np.zeros((3, len(keys)))
    row_weights = LABEL_WEIGHTS[reader.rows.label[rows]]
    np.maximum.at(weights, places, row_weights)
    is_listed, is_full, is_exact, is_allowed = np.zeros(len(keys), bool), *np.ones((3, len(keys)), bool)
    follows, start = np.diff(keys) == 1, 0
    for word, (own, variants), rarity in zip(query.words, found, rarities, strict=True):
        span, start = slice(start, start + len(own)), start + len(own)
        table = np.array([(v.strength, v.lists, v.is_typed, not v.is_other_word) for v in word.variants])
        strengths, lists, is_typed, is_same_word = table.T[:, variants]
        values = np.zeros(len(keys))
        np.maximum.at(values, places[span], strengths * row_weights[span])
        holds = values > 0
        scores += rarity * values
        nearby[1:] += rarity * (holds[:-1] & follows & ~holds[1:])
        nearby[:-1] += rarity * (holds[1:] & follows & ~holds[:-1])
        is_listed[places[span][lists > 0]] = True
        if not word.is_hint:
            is_full &= np.bincount(places[span], is_same_word, len(keys)) > 0
            is_exact &= np.bincount(places[span], is_typed, len(keys)) > 0
        if word.is_required:
            is_allowed &= holds
    scores += tuning.NEIGHBOUR * weights * nearby
    scores *= 1 + tuning.EVERY_WORD * (is_full & (weights == 1) & (len(query.terms) > 1))
    bonus = np.zeros(len(keys))
    for own, earned in phrases:
        span, start = slice(start, start + len(own)), start + len(own)
        np.maximum.at(bonus, places[span], earned * row_weights[span])
    kept = np.flatnonzero(is_listed & is_allowed)
    documents = reader.rows.documents(rows[first[kept]])
    slots, scores = keys[kept] >> ORDINAL_BITS + 1, (scores + bonus)[kept].round(9)
    return Events(slots, documents, scores, is_full[kept], is_exact[kept])
