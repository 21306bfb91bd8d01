"""Searching while agents write, and what a deletion costs."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.agents import Agents
from benchmarks.client import Json, Server, run_search
from benchmarks.queries import Query
from benchmarks.report import Row, figure, latency, percentile, remark
from benchmarks.timing import by_turns
from benchmarks.usage import Meter, settle
from benchmarks.workbench import DOOMED_ID, DOOMED_WORD, Corpus, Workbench

# As a fast typist does, and so long that a pushed event comes before every request.
_PAUSE_SECONDS = 0.1
_MOST_SLOWDOWN = 1.25
_PURGE_PATIENCE = 90


def writing(bench: Workbench) -> Iterator[Row]:
    """Three logs growing ten times a second and a live session being pushed, against the same requests in quiet."""
    corpus = bench.history
    keystrokes, filters = corpus.queries.typed(bench.scaled(400)), {"sessionFilter": {"origin": ["user", "fork"]}}
    requests: dict[str, tuple[Sequence[Query], Json]] = {
        "Typing": (keystrokes, {"prefix": True}),
        "Whole queries": (corpus.queries.whole(bench.scaled(200)), {}),
        "Typing, without subagents": (keystrokes[: bench.scaled(200)], {"prefix": True, **filters}),
    }
    with corpus.disposable() as copy, copy.server() as server:
        # Their logs are in a root of their own, which the quiet server does not see.
        server.ask("session/mount", root=str(root := bench.scratch("agents")))
        agents = Agents(server, root, bench.seed)
        with corpus.server() as quiet_server:
            for name, (queries, params) in requests.items():
                quiet, busy = by_turns(
                    queries,
                    partial(_paced, quiet_server, params=params, pause=agents.rest),
                    partial(_paced, server, params=params, pause=agents.work),
                )
                yield latency(f"{name}, quiet", quiet)
                yield latency(f"{name}, while agents write", busy)
                for percent in (50, 95):
                    slowdown = percentile(busy, percent) / percentile(quiet, percent)
                    yield figure(f"{name}, p{percent}, against quiet", slowdown, "×", most=_MOST_SLOWDOWN)
        yield from idle_editor(bench, corpus, agents)


def idle_editor(bench: Workbench, corpus: Corpus, agents: Agents) -> Iterator[Row]:
    meter, seconds = Meter(), bench.scaled(30)
    agents.work(seconds)
    yield figure(f"An idle editor while agents write, {corpus}", 100 * meter.load(), "% of a core", most=3)
    yield figure(f"What it writes in {seconds} s", meter.written_mb(), "MB", most=40)


def _paced(server: Server, queries: Sequence[Query], params: Json, pause: Callable[[float], None]) -> list[float]:
    times = []
    for _, text in queries:
        pause(_PAUSE_SECONDS)
        times.append(server.search(text, **params).ms)
    return times


def deleting(bench: Workbench) -> Iterator[Row]:
    """From deleting one small session until its words have left the index's bytes: with a server, and without."""
    queries = bench.history.queries.whole(20)
    with bench.history.disposable() as copy, copy.server() as server, _deleted(bench, copy):
        meter, times = Meter(), []
        while (is_left := _has_doomed_word(copy.index)) and meter.seconds() < _PURGE_PATIENCE:
            times += _paced(server, queries, {}, time.sleep)
        seconds = meter.seconds()
        settle()
        yield _purge("With a server, the words are gone after", is_left, f"{seconds:.0f} s")
        yield figure("Written for it", meter.written_mb(), "MB", most=150)
        yield latency("`search` meanwhile", times, worst=1000)
    with bench.history.disposable() as copy:
        usual = run_search(copy.root, copy.index, queries[0].text)
        with _deleted(bench, copy):
            meter, times = Meter(), []
            while (is_left := _has_doomed_word(copy.index)) and len(times) < 20:
                times.append(run_search(copy.root, copy.index, queries[0].text))
            yield _purge("With `dsh-search` alone, they are gone after", is_left, f"{len(times)} calls")
            yield figure("Written for it", meter.written_mb(), "MB", most=150)
            yield figure("The longest that a call was held up", max(times) - usual, "s", most=1)


@contextmanager
def _deleted(bench: Workbench, corpus: Corpus) -> Iterator[None]:
    if not _has_doomed_word(corpus.index):
        raise RuntimeError("The index does not hold the word as plain bytes, so its purge cannot be seen.")
    [folder] = corpus.root.glob(f"*/{DOOMED_ID}")
    aside = folder.rename(bench.scratch("deleted") / DOOMED_ID)
    try:
        yield
    finally:
        aside.rename(folder)


def _has_doomed_word(index: Path) -> bool:
    ending = DOOMED_WORD[-12:].encode()  # FTS5 leaves out the start that a term shares with the one before.
    for path in index.parent.iterdir():
        with path.open("rb") as file:
            last = b""
            while block := file.read(1 << 20):
                if ending in last[-len(ending) :] + block:
                    return True
                last = block
    return False


def _purge(name: str, is_left: bool, effort: str) -> Row:
    return remark(name, f"more than {effort}" if is_left else effort)
