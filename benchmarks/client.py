"""A blocking JSON-RPC client with no threads, so that the time it measures is the server's."""

import subprocess
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import msgspec

Json = dict[str, Any]


def command(name: str, root: Path, index: Path) -> list[str]:
    """Name one of the product's commands, as installed beside this Python."""
    return [str(Path(sysconfig.get_path("scripts"), name)), "--root", str(root), "--index", str(index)]


def encode(method: str, params: Json, **id: int) -> bytes:
    body = msgspec.json.encode({"jsonrpc": "2.0", **id, "method": method, "params": params})
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


class Reply(NamedTuple):
    result: Any
    ms: float


class Server:
    def __init__(self, process: "subprocess.Popen[bytes]", spawned: float) -> None:
        assert process.stdin and process.stdout
        self.pid, self._spawned = process.pid, spawned
        self._requests, self._replies = process.stdin, process.stdout
        self._last_id = 0

    @property
    def age(self) -> float:
        """Seconds since it was spawned."""
        return perf_counter() - self._spawned

    def notify(self, method: str, **params: Any) -> None:
        self._write(encode(method, params))

    def send(self, method: str, **params: Any) -> int:
        self._last_id += 1
        self._write(encode(method, params, id=self._last_id))
        return self._last_id

    def receive(self) -> Json:
        if not (header := self._replies.readline()):
            raise EOFError("The server ended without a reply.")
        self._replies.readline()
        return msgspec.json.decode(self._replies.read(int(header.removeprefix(b"Content-Length:"))), type=Json)

    def result(self, id: int) -> Any:
        """Skip to this request's reply. An error is raised, so that a failure is never timed as an answer."""
        while (message := self.receive()).get("id") != id:
            pass
        if "error" in message:
            raise RuntimeError(message["error"])
        return message["result"]

    def ask(self, method: str, **params: Any) -> Reply:
        started = perf_counter()
        result = self.result(self.send(method, **params))
        return Reply(result, (perf_counter() - started) * 1000)

    def search(self, query: str, **params: Any) -> Reply:
        return self.ask("session/search", query=query, **params)

    def _write(self, message: bytes) -> None:
        self._requests.write(message)
        self._requests.flush()


@contextmanager
def serving(root: Path, index: Path) -> Iterator[Server]:
    spawned = perf_counter()
    arguments = command("dsh-search-server", root, index)
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        server = Server(process, spawned)
        server.ask("initialize", capabilities={})
        server.notify("initialized")
        yield server
