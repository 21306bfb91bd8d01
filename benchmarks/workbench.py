"""The corpora of a run, and their indexes. Each is made when a section first asks for it."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from benchmarks.client import Server, serving
from benchmarks.corpus import Shape, generate
from benchmarks.documents import logs_under
from benchmarks.queries import Queries
from benchmarks.usage import PeakMemory, disk_mb, settle

SHAPES = {
    "small": Shape(20),
    "medium": Shape(2000),
    "medium0": Shape(2000, version=0),
    "large": Shape(8000),
    "huge": Shape(20_000),
    "giant": Shape(1, turns=15_000),
}
# Asked first, to wait until an engine is ready. No timed query repeats it.
WARM_UP = "warming"


class Build(NamedTuple):
    seconds: float
    disk_mb: float
    memory_mb: float


def say(news: str) -> None:
    print(f"... {news}", file=sys.stderr, flush=True)


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


class Corpus:
    def __init__(self, root: Path, index: Path, seed: int, reuse_index: bool) -> None:
        self.root, self.logs = root, logs_under(root)
        self._index, self._seed, self._reuse_index = index, seed, reuse_index

    def __str__(self) -> str:
        if len(self.logs) == 1:
            return "one log"
        return f"{len(self.logs):,} sessions" + ", format 0" * (self.logs[0].name == "session.jsonl.zstd")

    @cached_property
    def queries(self) -> Queries:
        return Queries(self.logs, self._seed)

    @cached_property
    def first_index(self) -> Build:
        """Time from spawn to a complete answer. Size and memory also cover any tidying after it."""
        say(f"indexing {self}")
        emptied(self._index.parent)
        with PeakMemory() as peak, serving(self.root, self._index) as server:
            page, seconds = server.search(WARM_UP).result, server.age
            if page["unreadable"]:
                raise RuntimeError(f"Some logs under {self.root} cannot be read.")
            settle()
        return Build(seconds, disk_mb(self._index.parent), peak.mb)

    @cached_property
    def index(self) -> Path:
        """A finished index."""
        if self._reuse_index and self._index.exists():
            with serving(self.root, self._index) as server:
                server.search(WARM_UP)
                settle()
        else:
            _ = self.first_index
        return self._index

    @contextmanager
    def server(self) -> Iterator[Server]:
        """A new process on the finished index, so it remembers no query."""
        # Every engine is timed with its files in the system's cache, however long ago they were written.
        for path in (self.index, *self.root.glob("*/*/session*")):
            with path.open("rb") as file:
                while file.read(1 << 20):
                    pass
        with serving(self.root, self.index) as server:
            server.search(WARM_UP)
            yield server


@dataclass
class Workbench:
    folder: Path
    seed: int
    scale: float
    roots: dict[str, Path]
    peers: list[str]
    reuse_indexes: bool
    _corpora: dict[Path, Corpus] = field(default_factory=dict)

    def corpus(self, name: str) -> Corpus:
        return self._at(self.roots[name], f"given-{name}") if name in self.roots else self.generated(name)

    def generated(self, name: str) -> Corpus:
        """A corpus that is ours to write in, whatever roots were given."""
        root = generate(self.folder / "corpora", SHAPES[name].scaled(self.scale), self.seed)
        return self._at(root, root.name)

    def scratch(self, name: str) -> Path:
        return emptied(self.folder / "scratch" / name)

    def _at(self, root: Path, index_name: str) -> Corpus:
        if root not in self._corpora:
            index = self.folder / "indexes" / index_name / "index.db"
            self._corpora[root] = Corpus(root, index, self.seed, self.reuse_indexes)
        return self._corpora[root]
