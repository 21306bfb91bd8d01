"""How soon a new process is of use."""

import subprocess
import sys
from collections.abc import Iterator
from statistics import median
from time import perf_counter, sleep

from benchmarks.client import run_search, serving
from benchmarks.report import Row, figure, latency
from benchmarks.timing import search_while_indexing
from benchmarks.workbench import Corpus, Workbench

# The server's clock stops at its reply, so this one must not run on through the interpreter's shutdown.
_IMPORTS = [sys.executable, "-c", "import os, apsw, pygls.server; os._exit(0)"]
_IDLE_SECONDS = 2


def startup(bench: Workbench) -> Iterator[Row]:
    """From spawn to the first result. With a warm index, each figure is a median over different queries."""
    corpus = bench.history
    yield from warm_start(corpus, bench.scaled(9))
    firsts = [_first_keystroke(corpus, text[0]) for _, text in corpus.queries.whole(bench.scaled(5))]
    yield figure(f"The first keystroke, {_IDLE_SECONDS} s after spawn", median(firsts), "ms", most=16)
    keystrokes = corpus.queries.typed(bench.scaled(100))
    first, times = search_while_indexing(corpus.root, bench.scratch("cold") / "index.db", keystrokes)
    yield figure("First hit with `wait: false` and no index", first, "s", most=1)
    yield latency("Typing with `wait: false` during the first index", times, p95=50)


def warm_start(corpus: Corpus, rounds: int) -> Iterator[Row]:
    corpus.warm_up()
    times = [
        (_import(), _first_result(corpus, text), run_search(corpus.root, corpus.index, text))
        for _, text in corpus.queries.whole(rounds)
    ]
    imports, server, shell = (1000 * median(seconds) for seconds in zip(*times, strict=True))
    yield figure(
        f"`dsh-search QUERY` to its exit, {corpus}", shell, "ms", most=300 if len(corpus.logs) <= 2000 else 500
    )
    yield figure(f"Server, {corpus}", server, "ms", most=1000)
    yield figure(f"… against importing pygls.server and apsw ({imports:.0f} ms)", server / imports, "×", most=1.5)


def _import() -> float:
    started = perf_counter()
    subprocess.run(_IMPORTS, check=True)
    return perf_counter() - started


def _first_result(corpus: Corpus, query: str) -> float:
    with serving(corpus.root, corpus.index) as server:
        server.search(query)
        return server.age


def _first_keystroke(corpus: Corpus, letter: str) -> float:
    with serving(corpus.root, corpus.index) as server:
        sleep(max(0, _IDLE_SECONDS - server.age))
        return server.search(letter, prefix=True).ms
