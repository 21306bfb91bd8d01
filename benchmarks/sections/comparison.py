"""The product beside other engines."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from benchmarks.peers import PEERS
from benchmarks.peers.peer import Peer, Search, Unavailable
from benchmarks.peers.plain import Plain
from benchmarks.queries import Query
from benchmarks.report import Row, figure, latency, percentile, quantity, remark
from benchmarks.timing import by_turns
from benchmarks.usage import PeakMemory, disk_mb
from benchmarks.workbench import WARM_UP, Build, Corpus, Workbench, say

_OURS = "dsh-search-server"
_INDEXING_TARGETS = {"dsh": 25, "agentsview": 12, "plain": 1}
_SEARCHING_TARGETS = {"dsh": 200, "agentsview": 20}


class Answer(NamedTuple):
    ms: float
    has_hits: bool


def plain(bench: Workbench) -> Iterator[Row]:
    """Beside one FTS5 table ranked by bm25, in this process and without snippets."""
    yield from _compare(bench, bench.history, ["plain"], typing_target=40)


def peers(bench: Workbench) -> Iterator[Row]:
    """Every engine on 2,000 sessions. They match differently, so each shows how often it found anything."""
    yield from _compare(bench, bench.generated("medium"), bench.peers, typing_target=15)


def _compare(bench: Workbench, corpus: Corpus, keys: Sequence[str], typing_target: int) -> Iterator[Row]:
    queries = corpus.queries.whole(bench.scaled(48))
    for key in keys:
        peer, data = PEERS[key](bench.folder / "peers" / key), bench.scratch(key)
        try:
            peer.install()
        except Unavailable as reason:
            yield remark(peer.name, f"not installed: {reason}") | {"Result": "not measured"}
            continue
        own_build, build = corpus.first_index, _build(peer, corpus, data)
        ours, theirs = _race(corpus, peer.searching(corpus.root, data), queries)
        if not (any(answer.has_hits for answer in theirs) or isinstance(peer, Plain)):
            raise RuntimeError(f"{peer.name} found nothing under {corpus.root}. Is it in format 0?")
        yield _summary(f"{_OURS}, beside {peer.name}", corpus, own_build, ours)
        yield _summary(peer.name, corpus, build, theirs)
        faster = build.seconds / own_build.seconds
        yield figure(f"First index, against {peer.name}", faster, "× faster", least=_INDEXING_TARGETS[key])
        yield _lead(f"Whole queries, p95, against {peer.name}", theirs, ours, _SEARCHING_TARGETS.get(key))
        if isinstance(peer, Plain):
            keystrokes = corpus.queries.typed(bench.scaled(500))
            ours, theirs = _race(corpus, peer.searching(corpus.root, data, prefix=True), keystrokes, prefix=True)
            yield latency(f"Typing, {_OURS}", _times(ours))
            yield latency(f"Typing, {peer.name}", _times(theirs))
            yield _lead(f"Typing, p95, against {peer.name}", theirs, ours, typing_target)


def _build(peer: Peer, corpus: Corpus, data: Path) -> Build:
    say(f"{peer.name} is indexing {corpus}")
    with PeakMemory() as peak:
        started = perf_counter()
        peer.build(corpus.root, data)
        seconds = perf_counter() - started
    return Build(seconds, disk_mb(data), peak.mb)


def _race(
    corpus: Corpus, searching: AbstractContextManager[Search], queries: Sequence[Query], prefix: bool = False
) -> list[list[Answer]]:
    """Return the answers of a new server of ours, and the peer's."""
    with corpus.server() as server, searching as theirs:
        theirs(WARM_UP)
        ours = partial(_ask, lambda query: len(server.search(query, prefix=prefix).result["items"]))
        return by_turns(queries, ours, partial(_ask, theirs))


def _ask(search: Search, queries: Sequence[Query]) -> list[Answer]:
    answers = []
    for _, text in queries:
        started, hits = perf_counter(), search(text)
        answers.append(Answer((perf_counter() - started) * 1000, hits > 0))
    return answers


def _times(answers: Sequence[Answer]) -> list[float]:
    return [answer.ms for answer in answers]


def _lead(name: str, theirs: Sequence[Answer], ours: Sequence[Answer], target: float | None) -> Row:
    return figure(name, percentile(_times(theirs), 95) / percentile(_times(ours), 95), "× faster", least=target)


def _summary(name: str, corpus: Corpus, build: Build, answers: Sequence[Answer]) -> Row:
    return {
        str(corpus): name,
        "First index": quantity(build.seconds, "s"),
        "On disk": quantity(build.disk_mb, "MB"),
        "Memory, indexing": quantity(build.memory_mb, "MB") if build.memory_mb else "not measured",
        "Query p50": quantity(percentile(_times(answers), 50), "ms"),
        "Query p95": quantity(percentile(_times(answers), 95), "ms"),
        "Queries with hits": f"{sum(answer.has_hits for answer in answers)} of {len(answers)}",
    }
