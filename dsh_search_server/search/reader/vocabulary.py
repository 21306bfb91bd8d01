"""The words of the index, for guessing what a query means.

It may hold words that no visible session has, so a guess counts for nothing until its postings have been read.
"""

from bisect import bisect_left, insort
from collections import defaultdict

from dsh_search_server.search.reader.database import Database
from dsh_search_server.storage.chunks import unpack_words
from dsh_search_server.storage.damage import checked
from dsh_search_server.storage.starts import AFTER_ALL

_FEW_WORDS = 200


class Vocabulary:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._last_chunk: dict[str, int] = defaultdict(int)
        self._words: set[str] = set()
        self._sorted: list[str] = []
        self._text = " "
        self._initials: set[str] = set()

    def __contains__(self, word: str) -> bool:
        return word in self._words

    def load(self, schema: str) -> None:
        select = f"SELECT chunk, words FROM {schema}.chunks WHERE chunk > ? ORDER BY chunk"
        new, last = set[str](), self._last_chunk[schema]
        for chunk, blob in checked(self._db.rows(select, (last,)), list[tuple[int, bytes]]):
            new.update(unpack_words(blob))
            last = chunk
        self._last_chunk[schema] = last
        if new := new - self._words:
            self._words |= new
            self._text += " ".join(new) + " "
            self._initials.update(word[0] for word in new)
            if len(new) > _FEW_WORDS:
                self._sorted = sorted([*self._sorted, *new])
            else:
                for word in new:
                    insort(self._sorted, word)

    def starting_with(self, start: str) -> list[str]:
        return self._sorted[bisect_left(self._sorted, start) : bisect_left(self._sorted, start + AFTER_ALL)]

    def containing(self, part: str) -> list[str]:
        """Return the words that have `part` after their first letter, the shortest first."""
        text, words, position = self._text, [], 0
        while (found := text.find(part, position)) >= 0:
            start, position = text.rfind(" ", 0, found) + 1, text.find(" ", found)
            if start < found:
                words.append(text[start:position])
        return sorted(sorted(words), key=len)

    def near(self, word: str, edits: int, as_start: bool = False) -> dict[str, int]:
        """Return the words within so many edits, each with its distance. Swapping two letters is one edit.

        A word whose first letter is wrong must be right otherwise. That leaves few words to compare.
        """
        from rapidfuzz.distance import OSA  # Late, since most queries have no typo.
        from rapidfuzz.process import extract

        def within(candidates: list[str], most: int) -> list[tuple[str, int, int]]:
            return extract(word, candidates, scorer=OSA.distance, score_cutoff=most, limit=None)

        found = {other: distance for other, distance, _ in within(self.starting_with(word[0]), edits)}
        others = [initial + rest for initial in self._initials for rest in (word, word[1:])]
        found |= {other: 1 for other in (*others, word[1:], word[1] + word[0] + word[2:]) if other in self._words}
        if as_start:
            longer = [other for other in self.starting_with(word[:2]) if len(other) > len(word)]
            matches = within([other[: len(word)] for other in longer], 1)
            found |= {longer[place]: 1 for _, distance, place in matches if distance}
        found.pop(word, None)
        return found
