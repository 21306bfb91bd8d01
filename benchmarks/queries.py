"""Queries of each kind, from a file or drawn from a history, and the ways of typing them."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from random import Random
from typing import NamedTuple, Self

from benchmarks.documents import Document, documents_in

_SAMPLED_LOGS, _SAMPLED_DOCUMENTS = 60, 2000
_SHORT_LINE = 60
_PASTED_CHARACTERS = 300, 1500
_TRACEBACK = re.compile(r"Traceback \(most recent call last\):\n(?:  .*\n){2,16}\w.*")
FILE_FORMAT = 'a JSON list of {"query", "kind"}, or one query a line'
_OPENINGS = ("where did we discuss how", "what was that thing about", "why is it that", "when did I ask whether")


class Query(NamedTuple):
    kind: str
    text: str


class Queries:
    def __init__(self, pools: Mapping[str, Iterable[str]], seed: int) -> None:
        """Shuffle each kind, and let the kinds take turns, so that any first few have them all."""
        random = Random(seed)
        kinds = [[Query(kind, text) for text in sorted(set(pool))] for kind, pool in sorted(pools.items())]
        for queries in kinds:
            random.shuffle(queries)
        self._queries = [query for query in chain(*zip_longest(*kinds)) if query]

    @classmethod
    def from_file(cls, path: Path, seed: int) -> Self:
        text = path.read_text("utf-8-sig")
        if path.suffix != ".json":
            return cls({"query": filter(str.strip, text.splitlines())}, seed)
        pools: dict[str, list[str]] = {}
        for entry in json.loads(text):
            pools.setdefault(entry.get("kind", "query"), []).append(entry["query"])
        return cls(pools, seed)

    @classmethod
    def drawn(cls, logs: Sequence[Path], seed: int) -> Self:
        random = Random(seed)
        documents = _sample(logs, random)
        everything = "\n".join(text for _, text in documents)
        said = "\n".join(text for type, text in documents if type.endswith("message"))
        counts = Counter(re.findall(r"\b[a-z]{3,14}\b", everything))
        sentences = [sentence.lower().split() for sentence in re.findall(r"[A-Z][a-z]*(?: [a-z]+){7,}", said)]
        pools: dict[str, Iterable[str]] = {
            "common word": [word for word, _ in counts.most_common(100)],
            "rare word": [word for word, count in counts.items() if count <= 2 and len(word) > 5],
            "typo": [word[:3] + word[4] + word[3] + word[5:] for word in counts if len(word) > 7],
            "several words": [" ".join(random.sample(words, random.randint(2, 4))) for words in sentences],
            "path": re.findall(r"\b[\w-]+/[\w/-]+\.[a-z]{1,4}\b", everything),
            "pasted error": map(": ".join, re.findall(r"(\w+Error)\([\"']([\w ,.]{15,60})[\"']", everything)),
            "Chinese": [run[1 : random.randint(3, 7)] for run in re.findall(r"[\u4e00-\u9fff]{7,}", said)],
            # Twelve words, jumbled as memory jumbles them, so that few documents hold them all.
            "question": [
                " ".join([*random.choice(_OPENINGS).split(), *random.sample(words, 8)][:12]) for words in sentences
            ],
        }
        return cls(pools, seed)

    @classmethod
    def lines(cls, logs: Sequence[Path], seed: int) -> Self:
        """Short lines of prose, code and output, which nobody chose and so nobody has tuned to."""
        pools: dict[str, list[str]] = {}
        for type, text in _sample(logs, Random(seed)):
            pools.setdefault(type, []).extend(line.strip() for line in text.splitlines() if len(line) <= _SHORT_LINE)
        return cls(pools, seed)

    @classmethod
    def pasted(cls, logs: Sequence[Path], seed: int) -> Self:
        """Whole tracebacks, and the starts of long texts."""
        random, (fewest, most) = Random(seed), _PASTED_CHARACTERS
        texts = [text for _, text in _sample(logs, random)]
        tracebacks = [found for text in texts for found in _TRACEBACK.findall(text) if len(found) <= most]
        passages = [text[: random.randint(fewest, most)] for text in texts if len(text) > most]
        return cls({"traceback": tracebacks, "passage": passages}, seed)

    def whole(self, count: int) -> list[Query]:
        return self._queries[:count]

    def typed(self, count: int) -> list[Query]:
        """Return this many keystrokes, as the query stands after each."""
        return self._keystrokes(count, lambda text: (text[:length] for length in range(1, len(text) + 1)))

    def edited(self, count: int) -> list[Query]:
        return self._keystrokes(count, _retype_middle_word)

    def _keystrokes(self, count: int, states: Callable[[str], Iterable[str]]) -> list[Query]:
        """Leave out a keystroke that gives the same words as an earlier one, which a cache could answer."""
        asked: dict[tuple[str, ...], Query] = {}
        for kind, query in self._queries:
            for text in states(query):
                if len(asked) == count:
                    return list(asked.values())
                if words := tuple(re.findall(r"[^\W_]+", text.lower())):
                    asked.setdefault(words, Query(kind, text))
        return list(asked.values())


def _sample(logs: Sequence[Path], random: Random) -> list[Document]:
    sample = random.sample(logs, min(len(logs), _SAMPLED_LOGS))
    return [document for log in sample for document in islice(documents_in(log), _SAMPLED_DOCUMENTS)]


def _retype_middle_word(query: str) -> Iterator[str]:
    if len(words := query.split()) > 2:
        middle = len(words) // 2
        for length in range(len(words[middle]) + 1):
            yield " ".join([*words[:middle], words[middle][:length], *words[middle + 1 :]])
