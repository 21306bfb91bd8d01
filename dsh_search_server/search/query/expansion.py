"""The spellings that a term stands for, drawn from the index's vocabulary."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

from dsh_search_server.search import tuning
from dsh_search_server.search.reader.cache import Cache
from dsh_search_server.search.reader.database import Mask
from dsh_search_server.search.reader.frequencies import Frequencies
from dsh_search_server.search.reader.vocabulary import Vocabulary
from dsh_search_server.storage.starts import is_indexed
from dsh_search_server.text.morphology import STOP_WORDS, forms, german_and_spanish_forms
from dsh_search_server.text.query import Phrase, Term, Tokens

Phrases = tuple[Phrase, ...]

_HASH = re.compile(rf"[0-9a-f]{{{tuning.SHORTEST_HASH},}}")
_PATH = re.compile(r"[./\\:]")
_FOLDERS = re.compile(r".*[/\\]")
_LONGEST_INFLECTED = 3
_REMEMBERED = 256


class Variant(NamedTuple):
    """Some ways of spelling a word, which count alike."""

    phrases: Phrases
    strength: float = 1
    lists: bool = True  # Whether holding it is enough for a session or an event to be listed.
    is_typed: bool = False
    is_guess: bool = False
    is_correction: bool = False  # A guess at a word that is nowhere as it was typed.
    is_other_word: bool = False  # A guess that a real word is a typo. Whoever has only this still lacks the word.


def as_typed(term: Term, is_strict: bool = True) -> tuple[Variant, ...]:
    """A finished word beats a longer one."""
    finished = Variant(term._replace(unfinished=False).phrases, is_typed=True)
    if not term.unfinished:
        return (finished,)
    # A name's last part is slow to find by its start. In `auto`, guesses find such names anyway.
    return finished, Variant(term.phrases if is_strict else term.phrases[:1], tuning.COMPLETION_STRENGTH, is_typed=True)


def _words(words: Iterable[str], head: Tokens = ()) -> Phrases:
    return tuple(Phrase((*head, word)) for word in words)


class Expander:
    """It remembers its answers, since a keystroke changes only one word. So it lasts for one version of the index.

    Whether a word exists is judged on the whole visible history, or a filter could turn a real word into a typo.
    """

    def __init__(self, frequencies: Frequencies) -> None:
        self.frequencies, self._in_use = frequencies, frequencies.reader.in_use
        self._known: Cache[tuple[Variant, ...]] = Cache(_REMEMBERED)

    @property
    def _vocabulary(self) -> Vocabulary:
        return self.frequencies.reader.vocabulary

    def sessions_with(self, variants: Iterable[Variant], among: Mask | None = None) -> float:
        return max(self.frequencies.sessions_with(*variant.phrases, among=among) for variant in variants)

    def inflected(self, term: Term, is_strict: bool) -> tuple[Variant, ...]:
        return self._known.get((term, is_strict), lambda: (*as_typed(term, is_strict), *self._forms(term)))

    def run_together(self, term: Term, neighbours: Sequence[Term]) -> Iterator[Variant]:
        """`change log` may be `changelog`, and `left-pad` may be `leftpad`."""
        pairs = [pair for pair in pairwise(neighbours) if term in pair and not any(one.quoted for one in pair)]
        spelled = {"".join(first.whole + second.whole) for first, second in pairs}
        spelled |= {"".join(term.whole)} if len(term.whole) > 1 else set()
        if known := self._in_use(sorted(spelled - STOP_WORDS)):
            yield Variant(_words(known), tuning.JOINED_STRENGTH)

    def guesses(self, term: Term, sessions: float, within_words: bool) -> tuple[Variant, ...]:
        """`sessions` have the term already. `within_words` is for the guesses that are costly for a common word."""
        return self._known.get((term, sessions, within_words), lambda: (*self._guesses(term, sessions, within_words),))

    def _forms(self, term: Term) -> Iterator[Variant]:
        *head, last = term.whole
        if len(head) < _LONGEST_INFLECTED and last.isalpha() and not _PATH.search(term.typed):
            others = forms(last, self._vocabulary.starting_with) - STOP_WORDS
            if known := self._in_use(sorted(others)):
                yield Variant(_words(known, tuple(head)), tuning.FORM_STRENGTH)

    def _guesses(self, term: Term, sessions: float, within_words: bool) -> Iterator[Variant]:
        guess = Variant((), is_guess=True, is_correction=not sessions)
        strength = tuning.GUESS_STRENGTH if sessions else tuning.CORRECTION_STRENGTH
        word, *others = term.whole
        found: Iterator[Phrases]
        if others:  # Each try costs a phrase, so the first that finds something will do.
            tries = () if sessions else filter(None, self._for_compound(term))
            found = islice((phrases for phrases in tries if self.frequencies.sessions_with(*phrases)), 1)
        else:
            found = self._for_word(term, sessions, within_words)
        for phrases in filter(None, found):
            has_same_letters = not phrases[0].unfinished and "".join(phrases[0].tokens) == "".join(term.whole)
            yield guess._replace(phrases=phrases, strength=tuning.JOINED_STRENGTH if has_same_letters else strength)
        if not others and (not sessions or (sessions <= tuning.TYPO_SESSIONS and not term.unfinished)):
            for other in self._corrections(word, sessions, as_start=term.unfinished):
                yield guess._replace(phrases=_words([other]), strength=strength, is_other_word=bool(sessions))

    def _for_word(self, term: Term, sessions: float, within_words: bool) -> Iterator[Phrases]:
        [word] = term.whole
        if _HASH.fullmatch(word):
            others = self.frequencies.completions(word[: tuning.SHORTEST_HASH])
            yield _words(sorted(o for o in others if o != word and (word.startswith(o) or o.startswith(word))))
        if word.isdigit() or term.is_emoji:
            return
        shortest_stem = tuning.SHORTEST_PART if within_words else tuning.SHORTEST_FOREIGN_STEM
        foreign = german_and_spanish_forms(word, self._vocabulary.starting_with, shortest_stem)
        yield _words(self._in_use(sorted(foreign)))
        if within_words:
            if word[-1].isalpha() and not term.unfinished and len(word) >= tuning.SHORTEST_START + bool(sessions):
                yield (Phrase((word,), unfinished=True),)
            yield () if sessions or term.unfinished else _cut_short(term.parts)
            yield from self._part_or_several(word, exists=bool(sessions), is_unfinished=term.unfinished)

    def _for_compound(self, term: Term) -> Iterator[Phrases]:
        tokens = term.whole
        yield () if term.unfinished else _cut_short(tokens)
        for place, token in enumerate(tokens):
            if not token.isdigit() and not self.frequencies.sessions_with(Phrase((token,))):
                for others in (_words(self._corrections(token, 0, as_start=False)), *self._part_or_several(token)):
                    before, after = tokens[:place], tokens[place + 1 :]
                    yield tuple(Phrase((*before, *other, *after)) for other, _ in others[: tuning.MOST_SPLITS])
        if len(tokens) > 2 and (folders := _FOLDERS.match(term.typed)):  # The same file under another folder.
            yield (Phrase(tokens[-max(2, len(re.findall(r"[^\W_]+", term.typed[folders.end() :]))) :]),)

    def _part_or_several(self, word: str, exists: bool = False, is_unfinished: bool = False) -> Iterator[Phrases]:
        """A word may be the middle or end of another, or several run together. A real word is held to more."""
        if len(word) >= tuning.SHORTEST_PART + exists:
            yield _words(islice(self._containing(word), tuning.MOST_CONTAINING_WORDS))
            splits = self._splits(word, shortest=2 + exists, most_parts=2 if exists or is_unfinished else 3)
            splits = (parts for parts in splits if not exists or STOP_WORDS.isdisjoint(parts))
            likeliest = sorted(splits, key=lambda parts: (len(parts), -sum(len(part) ** 2 for part in parts), parts))
            if len(likeliest) > tuning.MOST_SPLITS:  # Only then can a split that finds nothing displace another.
                in_use = set(self._in_use(set(chain(*likeliest))))
                likeliest = [parts for parts in likeliest if in_use.issuperset(parts)]
            yield tuple(map(Phrase, likeliest[: tuning.MOST_SPLITS]))

    def _containing(self, word: str) -> Iterator[str]:
        others = (other for other in self._vocabulary.containing(word) if word[-1].isalpha() or other.endswith(word))
        while batch := list(islice(others, tuning.MOST_CONTAINING_WORDS)):
            yield from self._in_use(batch)

    def _splits(self, word: str, shortest: int, most_parts: int) -> Iterator[Tokens]:
        for cut in range(shortest, min(len(word) - shortest, tuning.LONGEST_PART) + 1):
            if (first := word[:cut]) in self._vocabulary:
                if word[cut:] in self._vocabulary:
                    yield first, word[cut:]
                for rest in self._splits(word[cut:], shortest, most_parts - 1) if most_parts > 2 else ():
                    yield first, *rest

    def _corrections(self, word: str, sessions: float, as_start: bool) -> list[str]:
        """Return the commonest of the nearest words. A number that is off by a digit is another number."""
        if len(word) < tuning.SHORTEST_TYPO + bool(sessions) or not word.isalpha():
            return []
        edits = 2 if len(word) >= tuning.SHORTEST_DOUBLE_TYPO and not sessions else 1
        near = self._vocabulary.near(word, edits, as_start and len(word) > tuning.SHORTEST_TYPO)
        for distance in range(1, edits + 1):
            words = [other for other in near if near[other] == distance and other.isalpha()]
            found = [(-self.frequencies.sessions_with(Phrase((other,))), other) for other in words]
            if common := [other for count, other in sorted(found) if -count > tuning.TYPO_RATIO * sessions]:
                return common[: tuning.MOST_CORRECTIONS]
        return []


def _cut_short(tokens: Tokens) -> Phrases:
    """`format_large_num` may be the start of `format_large_number`."""
    last = tokens[-1]
    is_telling = len(tokens) > 1 + is_indexed(last) and len(last) >= tuning.SHORTEST_START and last.isalpha()
    return (Phrase(tokens, unfinished=True),) if is_telling else ()
