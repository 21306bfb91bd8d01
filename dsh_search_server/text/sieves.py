"""Regular expressions that find every place where a pattern matches, and few others, much faster than Python can."""

import re

from dsh_search_server.text.folded import Folded
from dsh_search_server.text.tokens import BETWEEN_TOKENS

_FIRST_TOKENS = 4
_SEARCHES_A_TOKEN = 8  # Compiling a token costs about as much as checking so many places.


class WordSieve:
    """For words with the same initial. A small letter within a word starts nothing."""

    def __init__(self, words: list[bytes]) -> None:
        initial, rests = words[0][:1], b"|".join(re.escape(word[1:]) for word in words)
        self._pattern = re.compile(rb"[%b](?<![^ \n+#][a-z])(?i:%b)" % (re.escape(initial + initial.upper()), rests))

    def search(self, text: Folded, start: int) -> re.Match[bytes] | None:
        return self._pattern.search(text.cased, start)


class PhraseSieve:
    """It knows the phrases' first few tokens, and learns more of them if those let many places through."""

    def __init__(self, phrases: list[list[bytes]]) -> None:
        self._phrases, self._searches = phrases, 0
        self._compile(_FIRST_TOKENS)

    def search(self, text: Folded, start: int) -> re.Match[bytes] | None:
        self._searches += 1
        if self._searches > _SEARCHES_A_TOKEN * self._tokens:
            self._compile(4 * self._tokens)
        return self._pattern.search(text.lower, start)

    def _compile(self, tokens: int) -> None:
        spelled = (BETWEEN_TOKENS.join(map(re.escape, phrase[:tokens])) for phrase in self._phrases)
        self._tokens, self._pattern = tokens, re.compile(b"|".join(dict.fromkeys(spelled)))
