"""`session/search` as a picker uses it."""

import time
from collections import Counter
from collections.abc import Iterator
from random import Random

from benchmarks.client import Json, Server
from benchmarks.corpus import converse
from benchmarks.logs import Recording
from benchmarks.report import Row, figure, latency
from benchmarks.sections.sizes import SERVING_MB
from benchmarks.timing import pages, type_out
from benchmarks.workbench import Corpus, Workbench
from benchmarks.writer import Writer

_FRAME = {"p50": 5, "p95": 16, "worst": 100}
_CANCELLED = -32800


def typing(bench: Workbench) -> Iterator[Row]:
    """Queries typed a letter at a time, with `prefix: true`, default settings and snippets. None is asked twice."""
    for corpus in map(bench.corpus, ("small", "medium", "medium0", "large")):
        keystrokes = corpus.queries.typed(each=8)
        with corpus.server() as server:
            typed = type_out(server, keystrokes)
        yield latency(f"Typing, {corpus}", typed.times, **_FRAME)
        yield figure(f"Memory, serving {corpus}", typed.memory_mb, "MB", most=SERVING_MB)
    timed = list(zip(typed.times, keystrokes, strict=True))
    for kind in sorted({query.kind for query in keystrokes}, key=str.lower):
        yield latency(f"of which: {kind}", [ms for ms, query in timed if query.kind == kind])
    with corpus.server() as server:
        times = [server.search(question, match="any").ms for question in corpus.queries.of_kind("question", 100)]
    yield latency(f"A 12-word question in `any`, {corpus}", times, p95=60)
    for ms, (_, text) in sorted(timed, reverse=True)[:5]:
        yield {"Slowest keystrokes": f"`{text}`", "Milliseconds": f"{ms:.0f}"}


def filters(bench: Workbench) -> Iterator[Row]:
    """The same keystrokes, each time to a new server, with filters, orders and live sessions; and deep pages."""
    corpus = bench.corpus("large")
    keystrokes = corpus.queries.typed(each=4)
    for name, params in _variants(corpus, bench.seed).items():
        with corpus.server() as server:
            yield latency(name, type_out(server, keystrokes, **params).times, **_FRAME)
    with corpus.server() as server:
        _open_live_sessions(server, bench.seed)
        yield latency("Ten live sessions open", type_out(server, keystrokes).times, **_FRAME)
    with corpus.server() as server:
        runs = (pages(server, "session/search", 10, query=text) for _, text in corpus.queries.whole(each=15))
        yield latency("Page 10 of whole queries", [run[-1].ms for run in runs if len(run) == 10])


def cancels(bench: Workbench) -> Iterator[Row]:
    """From cancelling a running search until both its refusal and the next search's answer are in: an upper bound."""
    corpus, random, times = bench.corpus("large"), Random(bench.seed), []
    with corpus.server() as server:
        for number, question in enumerate(corpus.queries.of_kind("question", 500)):
            slow = server.send("session/search", query=question, match="any", limit=100)
            time.sleep(random.uniform(0.001, 0.010))
            started = time.perf_counter()
            server.notify("$/cancelRequest", id=slow)
            quick, replies = server.send("session/search", query=f"absent{number}x", match="all"), {}
            while not (slow in replies and quick in replies):
                message = server.receive()
                replies[message.get("id")] = message
            if replies[slow].get("error", {}).get("code") == _CANCELLED and "result" in replies[quick]:
                times.append((time.perf_counter() - started) * 1000)
    yield latency(f"A cancel, {corpus}", times, p99=10)


def _variants(corpus: Corpus, seed: int) -> dict[str, Json]:
    with corpus.server() as server:
        sessions = [item for page in pages(server, "session/list", 1000, limit=100) for item in page.result["items"]]
    (busiest, most), *_, (quietest, fewest) = 2 * Counter(session["cwd"] for session in sessions).most_common()
    ids = [session["id"] for session in Random(seed).choices(sessions, k=3)]
    oldest_tenth = {"to": sessions[len(sessions) * 9 // 10]["updatedAt"]}
    return {
        f"No filter, {corpus}": {},
        f"The busiest project ({most:,} sessions)": {"sessionFilter": {"cwd": [busiest]}},
        f"The quietest project ({fewest:,} sessions)": {"sessionFilter": {"cwd": [quietest]}},
        "Three sessions by id": {"sessionFilter": {"ids": ids}},
        "The oldest tenth of sessions": {"sessionFilter": {"updatedAt": oldest_tenth}},
        "Events of the last day": {"eventFilter": {"time": {"from": sessions[0]["updatedAt"] - 86_400_000}}},
        "Prompts only": {"eventFilter": {"kind": ["prompt"]}},
        "One tool": {"eventFilter": {"tool": ["edit"]}},
        "Newest first": {"order": "newest"},
        "Oldest first": {"order": "oldest"},
    }


def _open_live_sessions(server: Server, seed: int) -> None:
    for number in range(10):
        recording = Recording(f"live-{number}", created=int(time.time() * 1000))
        converse(recording, Writer(f"{seed} live {number}"), turns=10)
        server.ask("session/open", sessionId=recording.id, header=recording.header, events=recording.take())
