"""Finds the rows that hold a phrase: from postings if it is one term, and else from positions where its terms meet."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from dsh_search_server.search import tuning
from dsh_search_server.search.reader.cache import Cache
from dsh_search_server.search.reader.database import Integers, Mask, concatenate
from dsh_search_server.search.reader.reader import IndexReader
from dsh_search_server.storage.postings import differs, distinct
from dsh_search_server.storage.schema import LABELS
from dsh_search_server.storage.starts import is_indexed
from dsh_search_server.text.characters import MARKER
from dsh_search_server.text.folded import Folded
from dsh_search_server.text.patterns import Pattern
from dsh_search_server.text.query import Phrase, Tokens


def term_of(tokens: Tokens) -> str | None:
    """Return the term whose postings are those of these tokens, if there is one."""
    is_pair = len(tokens) == 2 and tokens[0].startswith(MARKER) and tokens[1].startswith(MARKER)
    return "".join(tokens) if len(tokens) == 1 or is_pair else None


class Matcher:
    """For one version of the index."""

    def __init__(self, reader: IndexReader) -> None:
        self._reader, self._postings = reader, reader.postings
        self._known: Cache[Integers] = Cache(tuning.PHRASE_CACHE_BYTES, lambda rows: rows.nbytes)

    def rows(self, phrases: tuple[Phrase, ...], among: Mask) -> Integers:
        """Return the rows of some sessions that hold any of the phrases. A row may come more than once."""
        reader, postings, found = self._reader, self._postings, []
        if terms := whole_terms(phrases):
            found.append(reader.of_sessions(postings.rows(terms), among))
        for phrase in phrases:
            if not term_of(phrase.tokens):
                found.append(self._with_phrase(phrase, among))
            elif phrase.unfinished and is_indexed(phrase.tokens[0]):
                found.append(reader.rows_where(postings.have_start(phrase.tokens[0]), among))
            elif phrase.unfinished:
                found.append(reader.of_sessions(postings.completions(phrase.tokens[0]).rows, among))
        rows = concatenate(found)
        return rows.compress(differs(rows))

    def everywhere(self, phrase: Phrase) -> Integers:
        """Return the visible rows that hold a phrase of several terms."""
        return self._known.get(phrase, lambda: self._search(phrase, self._reader.sessions.visible))

    def _with_phrase(self, phrase: Phrase, among: Mask) -> Integers:
        known = self._known.peek(phrase)
        return self._search(phrase, among) if known is None else self._reader.of_sessions(known, among)

    def _search(self, phrase: Phrase, among: Mask) -> Integers:
        *head, last = phrase.tokens
        finished = tuple(head) if phrase.unfinished else phrase.tokens
        candidates = self._candidates(finished[: tuning.LONGEST_PHRASE], among)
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
        by_term = self._completed(last, candidates)
        if len(by_term) > tuning.COMPLETIONS_SEARCHED_APART:
            return self._among(phrase, distinct(concatenate(list(by_term.values()))))
        return distinct(concatenate([self._finished((*head, term), rows, among) for term, rows in by_term.items()]))

    def _finished(self, tokens: Tokens, candidates: Integers, among: Mask) -> Integers:
        if among is self._reader.sessions.visible:  # The next keystroke will want most of these again.
            return self._known.get(Phrase(tokens), lambda: self._among(Phrase(tokens), candidates))
        return self._among(Phrase(tokens), candidates)

    def _candidates(self, tokens: Tokens, among: Mask) -> Integers:
        """Return the rows that have the rarest of the terms. Each further term is read only if it may save more."""
        postings = self._postings
        terms = {*tokens, *filter(None, map(term_of, pairwise(tokens)))}
        known = (self._known.peek(Phrase(tokens[:end])) for end in range(len(tokens), 1, -1))
        rarest_first = sorted(terms, key=lambda term: (postings.size(term), term))
        if (candidates := next((rows for rows in known if rows is not None), None)) is None:
            candidates = postings.rows((rarest_first.pop(0),))
        candidates = distinct(self._reader.of_sessions(candidates, among))
        for term in rarest_first[: tuning.MOST_TERMS_MET]:
            worth = tuning.POSTINGS_A_CANDIDATE * (4 if postings.is_cached(term) else 1)
            if len(candidates) and postings.size(term) <= worth * len(candidates):
                candidates = self._common(candidates, postings.rows((term,)))
        return candidates

    def _completed(self, prefix: str, candidates: Integers) -> dict[str, Integers]:
        """Return the terms that start so, each with the candidates that have it."""
        lists, by_term = self._postings.completions(prefix), defaultdict[str, list[Integers]](list)
        places = np.flatnonzero(self._reader.rows.mask(candidates).take(lists.rows))
        of_list = np.searchsorted(lists.firsts, places, "right") - 1
        cuts = np.flatnonzero(differs(of_list))
        for place, rows in zip(of_list[cuts].tolist(), np.split(lists.rows[places], cuts)[1:], strict=True):
            by_term[lists.terms[place]].append(rows)
        return {term: distinct(concatenate(rows)) for term, rows in by_term.items()}

    def _among(self, phrase: Phrase, candidates: Integers) -> Integers:
        if not len(candidates):
            return candidates
        found = self._reader.positions.rows_with(phrase, candidates)
        return self._common(found, candidates)

    def _common(self, rows: Integers, others: Integers) -> Integers:
        return rows.compress(self._reader.rows.mask(others).take(rows)) if len(rows) else rows

    def _checked_on_text(self, phrase: Phrase, candidates: Integers) -> Integers:
        pattern = Pattern([phrase])
        return candidates.compress([bool(pattern.find(self._folded(row))) for row in candidates.tolist()])

    def _folded(self, row: int) -> Folded:
        reader, rows = self._reader, np.array([row])
        document = reader.documents.get(reader.sessions[reader.slots_of(rows)[0]], int(reader.rows.documents(rows)[0]))
        return Folded(dict(document.parts)[LABELS[reader.rows.label[row]].kind].text)


def whole_terms(phrases: tuple[Phrase, ...]) -> tuple[str, ...]:
    return tuple(term for tokens, unfinished in phrases if not unfinished and (term := term_of(tokens)))
