"""Finds phrases in a folded text. A text has a match exactly when the index has one: both use the same readings."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import groupby, islice

from dsh_search_server.text.characters import MARKER
from dsh_search_server.text.folded import Folded
from dsh_search_server.text.morphology import shared_start
from dsh_search_server.text.query import Phrase
from dsh_search_server.text.sieves import PhraseSieve, WordSieve
from dsh_search_server.text.tokens import BETWEEN_TOKENS, EMOJI_TOKEN, WORD_TOKEN, Span, part_spans

_SPACE = ord(" ")
_SHARED_START = 4
_MOST_REMEMBERED = 16
_FEW_MISSES = 12


class _Scan:
    """Phrases that start alike, such as a word's forms, and so take one scan of the text between them."""

    def __init__(self, phrases: list[tuple[list[bytes], bool]]) -> None:
        self.needle = shared_start(phrases[0][0][0], phrases[-1][0][0])  # They are in order.
        self.words = {tokens[0] for tokens, unfinished in phrases if len(tokens) == 1 and not unfinished}
        self.prefixes = tuple(tokens[0] for tokens, unfinished in phrases if len(tokens) == 1 and unfinished)
        self.longer = [(tokens, unfinished) for tokens, unfinished in phrases if len(tokens) > 1]
        self._phrases = phrases

    @cached_property
    def sieve(self) -> WordSieve | PhraseSieve:
        """Skips most places where the needle is but nothing matches. Compiling it pays where the needle is common."""
        spellings = [tokens for tokens, _ in self._phrases]
        return PhraseSieve(spellings) if self.longer else WordSieve([token for [token] in spellings])

    def match(self, text: Folded, position: int) -> int:
        """Return where the longest of the phrases ends if one starts at `position`, and otherwise 0."""
        lower = text.lower
        starts_word = position == 0 or lower[position - 1] == _SPACE
        if not starts_word and 96 < text.cased[position] < 123 and lower[position - 1] not in b"+#":
            return 0  # No part starts with a small letter. This settles most places.
        word_end = found if (found := lower.find(b" ", position)) >= 0 else len(lower)
        longest = word_end if starts_word and self._takes(lower[position:word_end]) else 0
        rest = text.cased[position + 1 : word_end]
        if not longest and not (starts_word and rest.isalpha() and rest.islower()):  # It may be a name.
            for start, end in islice(_parts(text, position), 1):
                longest = end if self._takes(lower[start:end]) else 0
        for tokens, unfinished in self.longer:
            if lower.startswith(tokens[0], position):
                longest = max(longest, _phrase_end(text, position, starts_word, tokens, unfinished))
        return longest

    def _takes(self, token: bytes) -> bool:
        return token in self.words or token.startswith(self.prefixes)


class Pattern:
    """Finds any one of some phrases."""

    def __init__(self, phrases: Iterable[Phrase], weight: float = 1) -> None:
        self.weight, self._key = weight, frozenset(phrases)
        sought = sorted(([token.encode() for token in tokens], unfinished) for tokens, unfinished in self._key)
        self.is_unspaced = any(tokens[0].startswith(MARKER.encode()) for tokens, _ in sought)
        self.longest = max((len(b" ".join(tokens)) for tokens, _ in sought), default=0)
        self._scans = [_Scan(list(group)) for _, group in groupby(sought, lambda phrase: phrase[0][0][:_SHARED_START])]
        # A phrase is seldom there. Its longest token shows that sooner than its first, which may be `the`.
        self._telltales = [max(tokens, key=len) for tokens, _ in sought] if all(len(t) > 1 for t, _ in sought) else []

    def first(self, text: Folded, most: int) -> list[Span]:
        """As `find`, but the text remembers the answer, since the next keystroke changes only one word."""
        if (spans := text.matches.get((self._key, most))) is None:
            if len(text.matches) > _MOST_REMEMBERED:
                text.matches.clear()
            is_possible = not self._telltales or any(token in text.lower for token in self._telltales)
            spans = text.matches[self._key, most] = self.find(text, most=most) if is_possible else []
        return spans

    def find(self, text: Folded, start: int = 0, end: int | None = None, most: int = 1) -> list[Span]:
        """Return, in order, the first few matches that start between `start` and `end`."""
        lower, spans = text.lower, []
        for scan in self._scans:
            needle, room, misses = scan.needle, most, 0
            limit = len(lower) if end is None else end + len(needle)
            position = lower.find(needle, start, limit)
            while position >= 0:
                if last := scan.match(text, position):
                    spans.append((position, last))
                    if not (room := room - 1):
                        break
                elif (misses := misses + 1) > _FEW_MISSES and end is None:
                    position = found.start() if (found := scan.sieve.search(text, position + 1)) else -1
                    continue
                position = lower.find(needle, last or position + 1, limit)
        return spans if len(self._scans) == 1 else sorted(spans)[:most]


def _phrase_end(text: Folded, position: int, starts_word: bool, tokens: list[bytes], unfinished: bool) -> int:
    following = _up_to(len(tokens)).match(text.lower, position)
    assert following
    words = EMOJI_TOKEN.sub(b"", following[0]).split()
    if starts_word and _are(words, tokens, unfinished):
        return following.end()
    if not b"".join(words).startswith(b"".join(tokens)):
        return 0
    parts = list(islice(_parts(text, position), len(tokens)))
    if not _are([text.lower[start:end] for start, end in parts], tokens, unfinished):
        return 0
    # One line with a name is always read in parts. A match over several lines need not be.
    if text.cased.find(b"\n", position, end := parts[-1][1]) >= 0:
        return end if any(first <= position and end <= last for first, last in text.read_in_parts) else 0
    return end


@lru_cache(maxsize=64)
def _up_to(count: int) -> re.Pattern[bytes]:
    """Matches so many words, or as many as there are."""
    return re.compile(rb"\S++(?:%b\S++){0,%d}" % (BETWEEN_TOKENS, count - 1))


def _are(found: list[bytes], tokens: list[bytes], unfinished: bool) -> bool:
    return found[:-1] == tokens[:-1] and found[-1].startswith(tokens[-1]) if unfinished else found == tokens


def _parts(text: Folded, position: int) -> Iterator[Span]:
    """Yield nothing unless a part starts at `position`."""
    for word in WORD_TOKEN.finditer(text.cased, text.lower.rfind(b" ", 0, position) + 1):
        start = word.start()
        for first, last in part_spans(word[0]):
            if start + first >= position:
                yield start + first, start + last
            elif start + last > position:
                return
