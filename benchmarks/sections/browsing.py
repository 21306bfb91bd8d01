"""Listing sessions, and looking inside one."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from benchmarks.documents import session_id
from benchmarks.queries import Queries
from benchmarks.report import Row, latency
from benchmarks.timing import pages
from benchmarks.workbench import Corpus, Workbench

_LIMIT_MS = 8


def browsing(bench: Workbench) -> Iterator[Row]:
    """`searchIn` typed with queries from that session, `read` around its hits, and `list`, on indexes of each size."""
    for corpus in map(bench.corpus, ("small", "medium", "large")):
        yield from _look_inside(corpus, Random(bench.seed).choices(corpus.logs, k=6), 1, bench.seed, str(corpus))
        largest = max(corpus.logs, key=lambda log: log.stat().st_size)
        yield from _look_inside(corpus, [largest], 4, bench.seed, f"the largest of {corpus}")
        with corpus.server() as server:
            # A different limit each time, so that no request comes twice.
            times = [page.ms for limit in range(10, 31) for page in pages(server, "session/list", 5, limit=limit)]
        yield latency(f"`list`, {corpus}", times, p95=_LIMIT_MS)


def _look_inside(corpus: Corpus, logs: Sequence[Path], drawn: int, seed: int, name: str) -> Iterator[Row]:
    searches, reads = [], []
    with corpus.server() as server:
        for log in dict.fromkeys(logs):
            id = session_id(log)
            hits: dict[int, str] = {}
            for _, text in Queries([log], seed).typed(each=1 + drawn):
                page, ms = server.ask("session/searchIn", sessionId=id, query=text, prefix=True)
                searches.append(ms)
                hits |= {hit["seq"]: text for hit in page["items"][:1]}
            for seq, text in hits.items():
                params = {"sessionId": id, "seq": seq, "before": 5, "after": 5, "query": text, "prefix": True}
                reads.append(server.ask("session/read", **params).ms)
    yield latency(f"`searchIn`, {name}", searches, p95=_LIMIT_MS)
    yield latency(f"`read` of 11 documents, {name}", reads, p95=_LIMIT_MS)
