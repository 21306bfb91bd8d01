"""Finds the rows that hold a phrase: from postings if it is one term, and else from positions where its terms meet."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from dsh_search_server.search import tuning
from dsh_search_server.search.reader.database import Integers, Mask, concatenate
from dsh_search_server.search.reader.reader import IndexReader
from dsh_search_server.storage.arrays import differs, distinct
from dsh_search_server.storage.schema import LABELS
from dsh_search_server.storage.starts import is_indexed
from dsh_search_server.storage.terms import term_of
from dsh_search_server.text.folded import Folded
from dsh_search_server.text.patterns import Pattern
from dsh_search_server.text.query import Phrase, Tokens

_ROWS = "rows"


class Matcher:
    def __init__(self, reader: IndexReader) -> None:
        self._reader, self._postings = reader, reader.postings

    def rows(self, phrases: tuple[Phrase, ...], among: Mask) -> Integers:
        """Return the rows of some sessions that hold any of the phrases. A row may come more than once."""
        reader, postings, found = self._reader, self._postings, []
        if terms := whole_terms(phrases):
            found.append(reader.of_sessions(postings.rows(terms), among))
        for phrase in phrases:
            if is_positional(phrase):
                found.append(self._with_phrase(phrase, among))
            elif phrase.unfinished and is_indexed(phrase.tokens[0]):
                found.append(reader.rows_where(postings.have_start(phrase.tokens[0]), among))
            elif phrase.unfinished:
                found.append(reader.of_sessions(postings.completions(phrase.tokens[0]).rows, among))
        rows = concatenate(found)
        return rows.compress(differs(rows))

    def everywhere(self, phrase: Phrase) -> Integers:
        """Return the visible rows that hold a phrase of several terms."""
        return self._reader.remembered(_ROWS, (phrase,), lambda: self._search(phrase, self._reader.sessions.visible))

    def _with_phrase(self, phrase: Phrase, among: Mask) -> Integers:
        known = self._reader.recall(_ROWS, (phrase,))
        return self._search(phrase, among) if known is None else self._reader.of_sessions(known, among)

    def _search(self, phrase: Phrase, among: Mask) -> Integers:
        finished, last = phrase.finished_tokens, phrase.tokens[-1]
        candidates = self._candidates(finished, among)
        if len(candidates) and len(phrase.tokens) > tuning.LONGEST_PHRASE:
            # FTS5 holds a page of every segment for each token of a phrase.
            return self._checked_on_text(phrase, self._among(Phrase(finished[: tuning.LONGEST_PHRASE]), candidates))
        if not (len(candidates) and phrase.unfinished):
            return self._among(phrase, candidates)
        if not term_of(finished):
            candidates = self._finished(finished, candidates, among)
        # FTS5 would merge all postings of the prefix, so it is asked that only as a last resort.
        if is_indexed(last):
            candidates = candidates.compress(self._postings.have_start(last).take(candidates))
            is_few = len(candidates) <= tuning.TEXTS_CHECKED
            return self._checked_on_text(phrase, candidates) if is_few else self._among(phrase, candidates)
        return self._completed(phrase, candidates, among)

    def _completed(self, phrase: Phrase, candidates: Integers, among: Mask) -> Integers:
        """Put in place of the prefix each term that starts so and that some candidate has."""
        *head, last = phrase.tokens
        lists = self._postings.completions(last)
        places = np.flatnonzero(self._reader.rows.mask(candidates).take(lists.rows))
        candidates, of_list = lists.rows.take(places), lists.firsts.searchsorted(places, "right") - 1
        by_term = defaultdict[str, list[slice]](list)
        for first, end in pairwise([*np.flatnonzero(differs(of_list)).tolist(), len(places)]):
            by_term[lists.terms[of_list[first]]].append(slice(first, end))
        if len(by_term) > tuning.COMPLETIONS_SEARCHED_APART:
            return self._among(phrase, distinct(candidates))
        each = {term: distinct(concatenate([candidates[own] for own in found])) for term, found in by_term.items()}
        return distinct(concatenate([self._finished((*head, term), rows, among) for term, rows in each.items()]))

    def _finished(self, tokens: Tokens, candidates: Integers, among: Mask) -> Integers:
        if among is self._reader.sessions.visible:  # The next keystroke will want most of these again.
            return self._reader.remembered(_ROWS, (Phrase(tokens),), lambda: self._among(Phrase(tokens), candidates))
        return self._among(Phrase(tokens), candidates)

    def _candidates(self, tokens: Tokens, among: Mask) -> Integers:
        """Return the rows that have the rarest of the terms. Each further term is read only if it may save more."""
        postings = self._postings
        terms = {*tokens, *filter(None, map(term_of, pairwise(tokens)))}
        ends = range(min(len(tokens), tuning.LONGEST_PHRASE), 1, -1)
        known = (self._reader.recall(_ROWS, (Phrase(tokens[:end]),)) for end in ends)
        rarest_first = sorted(terms, key=lambda term: (postings.size(term), term))
        if (candidates := next((rows for rows in known if rows is not None), None)) is None:
            candidates = postings.rows((rarest_first.pop(0),))
        candidates = distinct(self._reader.of_sessions(candidates, among))
        for term in rarest_first[: tuning.MOST_TERMS_MET]:
            if len(candidates) and postings.size(term) <= tuning.POSTINGS_A_CANDIDATE * len(candidates):
                candidates = self._common(candidates, postings.rows((term,)))
        return candidates

    def _among(self, phrase: Phrase, candidates: Integers) -> Integers:
        if not len(candidates):
            return candidates
        return self._common(self._reader.positions.rows_with(phrase, candidates), candidates)

    def _common(self, rows: Integers, others: Integers) -> Integers:
        return rows.compress(self._reader.rows.mask(others).take(rows)) if len(rows) else rows

    def _checked_on_text(self, phrase: Phrase, candidates: Integers) -> Integers:
        pattern = Pattern([phrase])
        return candidates.compress([bool(pattern.first(self._folded(row), 1)) for row in candidates.tolist()])

    def _folded(self, row: int) -> Folded:
        reader, rows = self._reader, np.array([row])
        document = reader.documents.get(reader.sessions[reader.slots_of(rows)[0]], int(reader.rows.documents(rows)[0]))
        return dict(document.parts)[LABELS[reader.rows.label[row]].kind].folded()


def is_positional(phrase: Phrase) -> bool:
    """Tell whether postings alone cannot find it."""
    return len(phrase.tokens) > 1 and (phrase.unfinished or not term_of(phrase.tokens))


def whole_terms(phrases: tuple[Phrase, ...]) -> tuple[str, ...]:
    return tuple(term for tokens, unfinished in phrases if not unfinished and (term := term_of(tokens)))
