"""`session/search` as a picker uses it."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath
from random import Random

from benchmarks.client import Json, Server
from benchmarks.corpus import converse
from benchmarks.logs import Recording
from benchmarks.queries import Queries, Query
from benchmarks.report import Row, figure, latency
from benchmarks.timing import pages, type_out
from benchmarks.workbench import Workbench
from benchmarks.writer import Writer

SERVING_MB = 200
_DAY = 86_400_000
_CANCELLED = -32800


def typing(bench: Workbench) -> Iterator[Row]:
    """Queries typed a letter at a time with `prefix: true`, and whole. Default settings, with snippets, none twice."""
    corpus = bench.history
    keystrokes, queries = corpus.queries.typed(bench.scaled(2000)), corpus.queries.whole(bench.scaled(400))
    with corpus.server() as server:
        typed = type_out(server, keystrokes)
    with corpus.server() as server:
        whole = [server.search(text).ms for _, text in queries]
    yield latency(f"Typing, {corpus}", typed.times, p50=5, p95=16, worst=60)
    yield from _breakdown(keystrokes, typed.times, "keystrokes")
    yield latency("Whole queries", whole, p95=20)
    yield from _breakdown(queries, whole, "whole queries")
    with corpus.server() as server:
        lines = Queries.lines(corpus.logs, bench.seed).typed(bench.scaled(2000))
        yield latency("Typing lines of the history", type_out(server, lines).times, p50=5, p95=16, worst=60)
    with corpus.server() as server:
        pasted = Queries.pasted(corpus.logs, bench.seed).whole(bench.scaled(100))
        times = [server.search(text).ms for _, text in pasted]
    yield from (latency(f"Pasting a {kind}", own, p95=20) for kind, own in _by_kind(pasted, times).items())
    yield figure("Memory, serving", typed.memory_mb, "MB", most=SERVING_MB)


def _by_kind(queries: list[Query], times: list[float]) -> dict[str, list[float]]:
    kinds = sorted({query.kind for query in queries}, key=str.lower)
    return {kind: [ms for ms, query in zip(times, queries, strict=True) if query.kind == kind] for kind in kinds}


def _breakdown(queries: list[Query], times: list[float], name: str) -> Iterator[Row]:
    yield from (latency(f"… {kind}", own) for kind, own in _by_kind(queries, times).items())
    for ms, (_, text) in sorted(zip(times, queries, strict=True), reverse=True)[:5]:
        yield {f"Slowest {name}": "`" + " ".join(text.split()).replace("|", r"\|") + "`", "Milliseconds": f"{ms:.0f}"}


def filters(bench: Workbench) -> Iterator[Row]:
    """Typing under each filter and order, backspacing, and edits in the middle, each on a new server; deep pages."""
    corpus, count = bench.history, bench.scaled(500)
    keystrokes = corpus.queries.typed(count)
    with corpus.server() as server:
        runs = [(name, keystrokes, params) for name, params in _variants(server, bench.seed).items()]
        deep = [pages(server, "session/search", 10, query=text, keepPlace=True) for _, text in corpus.queries.whole(40)]
    runs += ("Backspacing", keystrokes[::-1], {}), ("Edits in the middle", corpus.queries.edited(count), {})
    for name, typed, params in runs:
        with corpus.server() as server:
            yield latency(name, type_out(server, typed, **params).times, p95=20)
    with corpus.server() as server:
        _open_live_sessions(server, bench.seed)
        yield latency("Ten live sessions open", type_out(server, keystrokes).times, p95=20)
    yield latency("Page 10 of whole queries", [run[-1].ms for run in deep if len(run) == 10])


def cancels(bench: Workbench) -> Iterator[Row]:
    """From cancelling a running search until both its refusal and the next search's answer are in: an upper bound."""
    corpus, random, times = bench.history, Random(bench.seed), []
    with corpus.server() as server:
        for number, (_, query) in enumerate(corpus.queries.whole(bench.scaled(300))):
            slow = server.send("session/search", query=query, match="any", limit=100)
            time.sleep(random.uniform(0.001, 0.010))
            started = time.perf_counter()
            server.notify("$/cancelRequest", id=slow)
            quick, replies = server.send("session/search", query=f"absent{number}x", match="all"), {}
            while not (slow in replies and quick in replies):
                message = server.receive()
                replies[message.get("id")] = message
            if replies[slow].get("error", {}).get("code") == _CANCELLED and "result" in replies[quick]:
                times.append((time.perf_counter() - started) * 1000)
    yield latency("A cancel", times, p99=10)


def _variants(server: Server, seed: int) -> dict[str, Json]:
    sessions = [item for page in pages(server, "session/list", 1000, limit=100) for item in page.result["items"]]
    (busiest, most), *_, (quietest, fewest) = 2 * Counter(s["cwd"] for s in sessions if s["cwd"]).most_common()
    ids = [session["id"] for session in Random(seed).choices(sessions, k=3)]
    newest, middle, old = (sessions[len(sessions) * tenths // 10]["updatedAt"] for tenths in (0, 5, 9))
    calls = pages(server, "session/search", 1, query="src", prefix=True, eventFilter={"kind": ["tool-call"]}, limit=100)
    tools = Counter(item["bestMatch"].get("tool", "bash") for item in calls[0].result["items"])
    [(tool, _)] = tools.most_common(1) or [("bash", 0)]
    return {
        "No filter": {},
        f"The busiest project ({most:,} sessions)": {"sessionFilter": {"project": [PurePath(busiest).name]}},
        f"The quietest project ({fewest:,} sessions)": {"sessionFilter": {"cwdUnder": quietest}},
        "Three sessions by id": {"sessionFilter": {"ids": ids}},
        "The oldest tenth of sessions": {"sessionFilter": {"updatedAt": {"to": old}}},
        "Active in one week": {"sessionFilter": {"activeAt": {"from": middle - 7 * _DAY, "to": middle}}},
        "Changed README.md": {"sessionFilter": {"changedFile": "README.md"}},
        "Events of the last day": {"eventFilter": {"time": {"from": newest - _DAY}}},
        "Prompts only": {"eventFilter": {"kind": ["prompt"]}},
        f"One tool ({tool})": {"eventFilter": {"tool": [tool]}},
        "Excluding a common word": {"exclude": ["error"]},
        "Newest first": {"order": "newest"},
        "Oldest first": {"order": "oldest"},
        "Every word in one event": {"match": "all"},
    }


def _open_live_sessions(server: Server, seed: int) -> None:
    for number in range(10):
        recording = Recording(f"live-{number}", created=int(time.time() * 1000))
        converse(recording, Writer(f"{seed} live {number}"), turns=10)
        server.ask("session/open", sessionId=recording.id, header=recording.header, events=recording.take())
