"""How often a LoCoMo question finds a session that holds its evidence, with default settings.

The data (Maharana et al., 2024; CC BY-NC 4.0) is not part of this project. PATH is a JSON list of conversations,
each {"sessions": {"1": [turn, ...]}, "questions": [{"question": "...", "sessions": [1]}]}.
"""

import argparse
import json
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.client import Json, serving
from benchmarks.logs import EPOCH, Recording

_DAY = 86_400_000


def _outcomes(conversation: Json) -> Iterator[list[bool]]:
    """For each question, say which of its results hold evidence."""
    with TemporaryDirectory() as folder:
        root = Path(folder, "sessions")
        for number, turns in conversation["sessions"].items():
            recording = Recording(number, created=EPOCH + int(number) * _DAY)
            for prompt, answer in zip_longest(turns[::2], turns[1::2], fillvalue=""):
                recording.prompt(prompt)
                recording.answer(answer)
            recording.save(root)
        with serving(root, Path(folder, "index.db")) as server:
            for question in conversation["questions"]:
                items = server.search(question["question"]).result["items"]
                yield [int(item["session"]["id"]) in question["sessions"] for item in items]


def _print_row(name: object, outcomes: list[list[bool]]) -> None:
    first, five = (sum(any(outcome[:k]) for outcome in outcomes) / len(outcomes) for k in (1, 5))
    print(f"| {name} | {len(outcomes)} | {first:.3f} | {five:.3f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.locomo", description=__doc__)
    parser.add_argument("path", metavar="PATH", type=Path)
    conversations = json.loads(parser.parse_args().path.read_bytes())
    print("| Conversation | Questions | hit@1 | hit@5 |\n|---|---|---|---|")
    everything = []
    for number, conversation in enumerate(conversations, 1):
        outcomes = list(_outcomes(conversation))
        _print_row(number, outcomes)
        everything += outcomes
    _print_row("All", everything)


if __name__ == "__main__":
    main()
