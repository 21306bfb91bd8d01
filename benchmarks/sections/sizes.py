"""Indexing, from a small history to the largest."""

from collections.abc import Iterator
from statistics import median

import zstandard

from benchmarks.report import Row, figure, latency
from benchmarks.timing import search_while_indexing, seconds_to_first_result, type_out
from benchmarks.workbench import Corpus, Workbench

INDEXING_MB, SERVING_MB = 300, 150
# How far a cost per byte may rise and still count as linear.
_LINEAR = 1.25


def indexing(bench: Workbench) -> Iterator[Row]:
    """The first index: from spawn, with no index, to a complete answer."""
    yield from _first_index(bench.corpus("small"))
    for name in ("medium", "medium0"):
        yield from _first_index(bench.corpus(name), most_disk_mb=160)
    yield from _first_index(bench.corpus("large"))


def scale(bench: Workbench) -> Iterator[Row]:
    """A history ten times the usual size."""
    medium, huge = bench.corpus("medium"), bench.corpus("huge")
    yield from _first_index(huge)
    growth = _seconds_per_byte(huge) / _seconds_per_byte(medium)
    yield figure(f"Indexing time per byte of log, against {medium}", growth, "×", most=_LINEAR)
    starts = [seconds_to_first_result(huge.root, huge.index, text) for _, text in huge.queries.whole(each=1)]
    yield figure("Spawn to first result, index warm", median(starts), "s", most=1)
    with huge.server() as server:
        typed = type_out(server, huge.queries.typed(each=3))
    yield figure("Memory, serving", typed.memory_mb, "MB", most=SERVING_MB)
    yield latency(f"Typing, {huge}", typed.times)


def giant(bench: Workbench) -> Iterator[Row]:
    """One very large log."""
    corpus = bench.corpus("giant")
    with zstandard.open(corpus.logs[0], "rb") as log:
        yield figure("The log, decompressed", sum(map(len, iter(lambda: log.read(1 << 20), b""))) / 1e6, "MB")
    yield from _first_index(corpus)
    keystrokes = corpus.queries.typed(each=2)
    _, times = search_while_indexing(corpus.root, bench.scratch("giant") / "index.db", keystrokes)
    yield latency("Typing with `wait: false` while it is indexed", times, p95=50)
    with corpus.server() as server:
        across = type_out(server, keystrokes)
    with corpus.server() as server:
        session = server.ask("session/list").result["items"][0]
        within = type_out(server, keystrokes, "session/searchIn", sessionId=session["id"])
    yield latency("Typing, `search`", across.times)
    yield latency("Typing, `searchIn`", within.times)
    yield figure("Memory, searching", max(across.memory_mb, within.memory_mb), "MB", most=INDEXING_MB)


def _first_index(corpus: Corpus, most_disk_mb: float | None = None) -> Iterator[Row]:
    build = corpus.first_index
    yield figure(f"First index, {corpus}", build.seconds, "s")
    yield figure(f"Index size, {corpus}", build.disk_mb, "MB", most=most_disk_mb)
    yield figure(f"Memory, indexing {corpus}", build.memory_mb, "MB", most=INDEXING_MB)


def _seconds_per_byte(corpus: Corpus) -> float:
    return corpus.first_index.seconds / sum(log.stat().st_size for log in corpus.logs)
