"""Reads a corpus the obvious way, independently of the product: to draw queries, and to fill plain indexes."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import zstandard

from benchmarks.client import Json


class Document(NamedTuple):
    type: str
    text: str


def logs_under(root: Path) -> list[Path]:
    return sorted(root.glob("*/*/session*.jsonl.zstd"))


def session_id(log: Path) -> str:
    return str(next(_records(log))["id"])


def documents_in(log: Path) -> Iterator[Document]:
    for event in _records(log):
        type, data = event["type"], event.get("data", {})
        if type == "tool/call":
            yield Document(type, "\n".join(map(str, json.loads(data["arguments"]).values())))
        elif type in ("user/message", "assistant/message", "tool/result"):
            yield Document(type, _text(data.get("message", data)))


def _records(log: Path) -> Iterator[Json]:
    with io.BufferedReader(zstandard.open(log, "rb")) as lines:
        yield from map(json.loads, lines)


def _text(holder: Json) -> str:
    return "\n".join(block.get("text") or _text(block) for block in holder.get("content", ()))
