"""Draws queries of each kind from a corpus, and types them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.documents import documents_in

_SAMPLED_LOGS, _SAMPLED_DOCUMENTS = 60, 2000
_FIXED = {
    "common word": "return",
    "rare word": "zeppelin",
    "several words": "git log python",
    "path": "src/asyncio/base_events.py",
    "pasted error": "TypeError: 'NoneType' object is not iterable",
    "Chinese": "数据库超时",
    "question": "why did the server close the connection before we read the whole response",
}
_OPENINGS = ("where did we discuss how", "what was that thing about", "why is it that", "when did I ask whether")


class Query(NamedTuple):
    kind: str
    text: str


class Queries:
    def __init__(self, logs: Sequence[Path], seed: int) -> None:
        self._seed, random = seed, Random(seed)
        sample = random.sample(logs, min(len(logs), _SAMPLED_LOGS))
        documents = [document for log in sample for document in islice(documents_in(log), _SAMPLED_DOCUMENTS)]
        everything = "\n".join(text for _, text in documents)
        said = "\n".join(text for type, text in documents if type.endswith("message"))
        counts = Counter(re.findall(r"\b[a-z]{3,14}\b", everything))
        sentences = [sentence.lower().split() for sentence in re.findall(r"[A-Z][a-z]*(?: [a-z]+){7,}", said)]
        pools: dict[str, Iterable[str]] = {
            "common word": [word for word, _ in counts.most_common(100)],
            "rare word": [word for word, count in counts.items() if count <= 2 and len(word) > 5],
            "several words": [" ".join(random.sample(words, random.randint(2, 4))) for words in sentences],
            "path": re.findall(r"\b[\w-]+/[\w/-]+\.[a-z]{1,4}\b", everything),
            "pasted error": map(": ".join, re.findall(r"(\w+Error)\([\"']([\w ,.]{15,60})[\"']", everything)),
            "Chinese": [run[1 : random.randint(3, 7)] for run in re.findall(r"[\u4e00-\u9fff]{7,}", said)],
            # Twelve words, jumbled as memory jumbles them, so that few documents hold them all.
            "question": [
                " ".join([*random.choice(_OPENINGS).split(), *random.sample(words, 8)][:12]) for words in sentences
            ],
        }
        self._pools = {kind: sorted(set(pool) - {_FIXED[kind]}) for kind, pool in pools.items()}

    def of_kind(self, kind: str, count: int) -> list[str]:
        """One that is the same on every corpus, then others from this one, all different."""
        pool = self._pools[kind]
        return [_FIXED[kind], *Random(self._seed).sample(pool, min(len(pool), count - 1))]

    def whole(self, each: int) -> list[Query]:
        queries = [Query(kind, text) for kind in _FIXED for text in self.of_kind(kind, each)]
        Random(self._seed).shuffle(queries)
        return queries

    def typed(self, each: int) -> list[Query]:
        return list(_keystrokes(self.whole(each)))


def _keystrokes(queries: Iterable[Query]) -> Iterator[Query]:
    """Leave out a keystroke that gives the same words as an earlier one, which a cache could answer."""
    asked: set[tuple[str, ...]] = {()}
    for kind, text in queries:
        for length in range(1, len(text) + 1):
            if (words := tuple(re.findall(r"[^\W_]+", text[:length].lower()))) not in asked:
                asked.add(words)
                yield Query(kind, text[:length])
