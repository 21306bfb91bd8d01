"""dsh's own search engine, as published on npm. That release reads format 0 only."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.peers.peer import PAGE, Peer, Search, Unavailable, run_installer

_VERSION = "0.1.0-rc.8"
_PACKAGES = [f"@deepseek-ai/dsh-session-{name}@{_VERSION}" for name in ("query-sqlite", "persistence-jsonl")]
_DRIVER = Path(__file__).with_suffix(".mjs")


class Dsh(Peer):
    name = f"dsh {_VERSION}"

    def install(self) -> None:
        if int(run_installer("node", "--print", "parseInt(process.versions.node)")) < 22:
            raise Unavailable("it needs Node.js 22 or newer on PATH")
        if not (self.home / _DRIVER.name).exists():
            quietly = ("--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts")
            run_installer("npm", "install", "--prefix", self.home, *quietly, *_PACKAGES)
        shutil.copy(_DRIVER, self.home)  # Node looks for packages beside the script.

    def build(self, root: Path, data: Path) -> None:
        with self.searching(root, data) as search:
            search("anything")  # It indexes when it is first asked.

    @contextmanager
    def searching(self, root: Path, data: Path) -> Iterator[Search]:
        command: list[str | Path] = ["node", "--no-warnings", self.home / _DRIVER.name, root, data / "index.db"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:

            def search(query: str) -> int:
                assert process.stdin and process.stdout
                print(json.dumps({"query": query, "limit": PAGE}), file=process.stdin, flush=True)
                return len(json.loads(process.stdout.readline())["items"])

            yield search
