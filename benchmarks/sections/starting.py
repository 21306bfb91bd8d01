"""How soon a new process is of use."""

import subprocess
import sys
from collections.abc import Iterator
from statistics import median
from time import perf_counter

from benchmarks.client import command
from benchmarks.report import Row, figure, latency
from benchmarks.timing import search_while_indexing, seconds_to_first_result
from benchmarks.workbench import Corpus, Workbench

# The server's clock stops at its reply, so this one must not run on through the interpreter's shutdown.
_IMPORTS = [sys.executable, "-c", "import os, apsw, pygls.server; os._exit(0)"]
_GREP_ERROR = 2


def startup(bench: Workbench) -> Iterator[Row]:
    """From spawn to the first result. With a warm index, each figure is a median over different queries."""
    for corpus in map(bench.corpus, ("small", "medium")):
        yield from _warm(corpus)
        first, times = search_while_indexing(corpus.root, bench.scratch("cold") / "index.db", corpus.queries.typed(8))
        yield figure(f"First hit with `wait: false` and no index, {corpus}", first, "s", most=1)
        if times:
            yield latency(f"Typing with `wait: false` while {corpus} are indexed", times, p95=50)


def _warm(corpus: Corpus) -> Iterator[Row]:
    root, index = corpus.root, corpus.index
    rounds = [
        (_run(_IMPORTS), seconds_to_first_result(root, index, text), _run([*command("dsh-search", root, index), text]))
        for _, text in corpus.queries.whole(each=2)
    ]
    imports, server, shell = (1000 * median(seconds) for seconds in zip(*rounds, strict=True))
    yield figure(f"Server, {corpus}", server, "ms")
    yield figure(
        f"The same, against importing pygls.server and apsw ({imports:.0f} ms)", server / imports, "×", most=1.5
    )
    yield figure(f"`dsh-search`, to its exit, {corpus}", shell, "ms", most=250)


def _run(arguments: list[str]) -> float:
    started = perf_counter()
    process = subprocess.run(arguments, capture_output=True)
    if process.returncode >= _GREP_ERROR:
        raise RuntimeError(process.stderr.decode())
    return perf_counter() - started
