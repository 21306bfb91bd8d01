"""The ways of timing a server that several sections share."""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from benchmarks.client import Reply, Server, serving
from benchmarks.queries import Query
from benchmarks.usage import memory_mb

T = TypeVar("T")
_KEYSTROKE_SECONDS = 0.04
_QUERIES_A_TURN = 16


class Typed(NamedTuple):
    times: list[float]
    memory_mb: float


def by_turns(queries: Sequence[Query], *askers: Callable[[Sequence[Query]], list[T]]) -> list[list[T]]:
    """Give each asker a few queries in turn, so that a slow spell of the machine falls on all alike."""
    answers: list[list[T]] = [[] for _ in askers]
    for start in range(0, len(queries), _QUERIES_A_TURN):
        for own, ask in zip(answers, askers, strict=True):
            own += ask(queries[start : start + _QUERIES_A_TURN])
    return answers


def type_out(server: Server, keystrokes: Iterable[Query], method: str = "session/search", **params: Any) -> Typed:
    times, memory = [], 0.0
    for number, (_, text) in enumerate(keystrokes):
        times.append(server.ask(method, query=text, prefix=True, **params).ms)
        if number % 200 == 0:
            memory = max(memory, memory_mb())
    return Typed(times, max(memory, memory_mb()))


def search_while_indexing(root: Path, index: Path, keystrokes: Sequence[Query]) -> tuple[float, list[float]]:
    """Return the seconds from spawn to the first hit, and the times of keystrokes from then until all is indexed."""
    with serving(root, index) as server:
        while not (page := server.search("the", wait=False).result)["items"] and not page["complete"]:
            time.sleep(0.01)
        first, times = server.age, []
        for _, text in keystrokes:
            page, ms = server.search(text, prefix=True, wait=False)
            if page["complete"]:
                break
            times.append(ms)
            time.sleep(_KEYSTROKE_SECONDS)
        return first, times


def pages(server: Server, method: str, most: int, **params: Any) -> list[Reply]:
    replies = [server.ask(method, **params)]
    while len(replies) < most and (cursor := replies[-1].result.get("nextCursor")):
        replies.append(server.ask(method, cursor=cursor, **params))
    return replies
