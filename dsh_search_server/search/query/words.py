"""The words of a query: what is scored, in each mode."""

from collections.abc import Iterator
from typing import NamedTuple

from dsh_search_server.model import Match
from dsh_search_server.search import tuning
from dsh_search_server.search.query.expansion import Expander, Variant, as_typed
from dsh_search_server.search.reader.database import Mask
from dsh_search_server.storage.starts import is_indexed
from dsh_search_server.text.morphology import CONTRACTIONS, NEGATED, STOP_WORDS
from dsh_search_server.text.query import Phrase, Term, joined, split_last

_BEFORE_AN_ENDING = frozenset("'’‘ʼ＇`´(")  # As in `user's` and `file(s)`.


class Word(NamedTuple):
    """A session or an event holds the word if it holds any variant. The first variant is what was typed."""

    term: Term
    variants: tuple[Variant, ...]
    weight: float = 1
    is_required: bool = False  # One event must hold all such words.
    is_hint: bool = False  # It adds to a score, but nothing is said to lack it.


class Analysis(NamedTuple):
    words: list[Word]
    # The whole query as one term, unless that is one of the words.
    whole: Term | None
    forgives: bool
    terms: dict[str, list[int]]  # Each term as it was typed, and the places of its words.

    @property
    def quoted(self) -> list[int]:
        return [place for place, word in enumerate(self.words) if word.term.quoted]


def analyze(terms: list[Term], match: Match, expander: Expander, among: Mask) -> Analysis:
    """`among` are the sessions that pass the filters."""
    if not terms:
        return Analysis([], None, False, {})
    if _is_contraction(terms[-1]) and _says_nothing(terms[-1]):  # `it's` is not the start of `it seems`.
        terms = [*terms[:-1], terms[-1]._replace(unfinished=False)]
    whole = joined(terms)
    if match in ("phrase", "all"):
        words = [Word(term, as_typed(term), is_required=True) for term in ([whole] if match == "phrase" else terms)]
    else:
        words = _longest(_Words(terms, match == "auto", expander, among).telling())
    places: dict[object, int] = {}
    unique: list[Word] = []
    typed: dict[str, list[int]] = {}
    for word in words:
        place = places.setdefault((word.variants, word.term.quoted), len(places))
        unique += [word] * (place == len(unique))
        if not word.is_hint:
            typed.setdefault(word.term.typed, []).append(place)
    is_one_word = words[0].variants[0].phrases[0].tokens == whole.whole
    return Analysis(unique, None if is_one_word else whole, match == "auto", typed)


def _longest(words: list[Word]) -> list[Word]:
    places = sorted(range(len(words)), key=lambda n: (not words[n].term.quoted, -len(words[n].term.typed)))
    kept = set(places[: tuning.MOST_WORDS])
    return [word for place, word in enumerate(words) if place in kept or word.is_required]


class _Words:
    def __init__(self, terms: list[Term], forgives: bool, expander: Expander, among: Mask) -> None:
        self._terms, self._forgives, self._expander, self._among = terms, forgives, expander, among
        self._guesses = forgives and sum(len(t.whole) for t in terms if not t.unspaced) <= tuning.MOST_TOKENS_GUESSED

    def telling(self) -> list[Word]:
        words = [word for place in range(len(self._terms) - 1) for word in self._of(place, self._terms[place])]
        words += self._of_last(has_others=bool(words))
        if all(word.is_hint for word in words):  # A query of nothing but small words means those words.
            return [Word(term, as_typed(term, is_strict=not self._forgives)) for term in self._terms]
        return words

    def _of_last(self, has_others: bool) -> Iterator[Word]:
        """The first letters of a word add to a score, but would list nearly every session."""
        place, term = len(self._terms) - 1, self._terms[-1]
        if not term.unfinished:
            yield from self._of(place, term)
        elif len(term.whole) > 1 and self._forgives and is_indexed(term.whole[-1]):
            head, last = split_last(term)
            yield Word(head, as_typed(head))
            yield Word(last, (_completions(last),))
        elif has_others and _says_nothing(term):
            yield Word(term, (_completions(term),), is_hint=True)
        elif has_others and len(term.whole) == 1 and len(term.whole[0]) <= 2:
            finished = as_typed(term)[:1] if len(term.whole[0]) > 1 else ()  # `S3` and `go` are words already.
            yield Word(term, (*finished, _completions(term)))
        else:
            yield from self._of(place, term)

    def _of(self, place: int, term: Term) -> Iterator[Word]:
        if term.quoted:
            yield Word(term, as_typed(term), is_required=not self._forgives)
        elif term.unspaced:
            yield from _pairs(term)
        elif _is_contraction(term) and not (term.unfinished or _says_nothing(term)):
            yield from self._of(place, split_last(term)[0])
        elif not _says_nothing(term):
            yield from self._expanded(place, term)

    def _expanded(self, place: int, term: Term) -> Iterator[Word]:
        expander = self._expander
        if self._forgives and term.starred:
            term = term._replace(unfinished=True)
        variants = expander.inflected(term, is_strict=not self._forgives)
        if not self._guesses:
            yield Word(term, variants)
            return
        is_absent = len(term.parts) > 1 and not expander.sessions_with(variants)
        variants += tuple(expander.run_together(term, self._terms[max(0, place - 1) : place + 2]))
        is_alone = len(self._terms) == 1 and not term.unfinished
        within_words = is_alone or expander.sessions_with(variants, self._among) < tuning.RARE_SESSIONS
        yield Word(term, variants + expander.guesses(term, expander.sessions_with(variants), within_words))
        pieces = [token for token in term.parts if token.isalpha() and token not in STOP_WORDS]
        for token in pieces if is_absent else ():
            piece = Variant((Phrase((token,)),), lists=False)
            yield Word(Term(token, (token,), (token,)), (piece,), tuning.PIECE_WEIGHT / len(pieces), is_hint=True)


def _completions(term: Term) -> Variant:
    return as_typed(term, is_strict=False)[-1]._replace(lists=False)


def _is_contraction(term: Term) -> bool:
    """`conf.d` and `to_s` have the tokens of one, but no apostrophe."""
    first, last = term.whole[0], term.whole[-1]
    has_ending = last in CONTRACTIONS or (last == "t" and first in NEGATED)
    return len(term.whole) == 2 and has_ending and not _BEFORE_AN_ENDING.isdisjoint(term.typed)


def _says_nothing(term: Term) -> bool:
    is_small = term.whole[0] in STOP_WORDS
    return (is_small or term.whole[1] == "t") if _is_contraction(term) else is_small and len(term.whole) == 1


def _pairs(term: Term) -> Iterator[Word]:
    """Nothing shows where the words are. Most have two characters, or three letters and more in Thai."""
    length = 3 if term.whole[0][-1] < "\u1100" else 2
    starts = range(max(1, len(term.whole) - length + 1))
    for start in starts:
        variant = Variant((Phrase(term.whole[start : start + length]),), is_typed=True)
        yield Word(term, (variant,), tuning.PAIR_WEIGHT if len(starts) > 1 else 1)
