"""A blocking JSON-RPC client on raw pipes, for tests that need the process itself or bytes that no library sends."""

import itertools
import json
import queue
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import suppress

SERVER = [sys.executable, "-m", "dsh_search_server"]
TIMEOUT = 60


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error)
        self.code, self.message = error["code"], error["message"]
        self.name = error.get("data", {}).get("code", "").removeprefix("SESSION_QUERY_")


class Requests:
    """Shorthands on top of `request`."""

    def search(self, query, **params):
        return self.request("session/search", query=query, **params)

    def ids(self, query, **params):
        return [item["session"]["id"] for item in self.search(query, **params)["items"]]

    def hits(self, session_id, query, **params):
        return self.request("session/searchIn", sessionId=session_id, query=query, **params)["items"]


class Client(Requests):
    """`others` receives every message that is not the reply to a `send`."""

    def __init__(self, *arguments, command=SERVER, **popen):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen([*command, *map(str, arguments)], **pipes, **popen)
        self.others, self.stderr = queue.Queue(), ""
        self._ids, self._pending = itertools.count(1), {}
        self._threads = [threading.Thread(target=read, daemon=True) for read in (self._read, self._read_stderr)]
        for thread in self._threads:
            thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def initialize(self, capabilities=None, **params):
        self.capabilities = self.request("initialize", capabilities=capabilities or {}, **params)["capabilities"]
        self.notify("initialized")
        return self

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def write_message(self, message):
        body = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def notify(self, method, /, **params):
        self.write_message({"jsonrpc": "2.0", "method": method, "params": params})

    def send(self, method, /, **params):
        """Return a future for the result, with the request's `id` on it."""
        reply = Future()
        reply.id = f"r{next(self._ids)}"
        self._pending[reply.id] = reply
        self.write_message({"jsonrpc": "2.0", "id": reply.id, "method": method, "params": params})
        return reply

    def request(self, method, /, **params):
        return self.send(method, **params).result(TIMEOUT)

    def close(self):
        """End the server's input, and return its exit status."""
        with suppress(OSError):
            self.process.stdin.close()
        try:
            return self.process.wait(10)
        finally:
            self.process.kill()
            for thread in self._threads:
                thread.join(5)
            self.process.stdout.close()
            self.process.stderr.close()

    def _read(self):
        stream = self.process.stdout
        while header := stream.readline():
            stream.readline()
            message = json.loads(stream.read(int(header.removeprefix(b"Content-Length:"))))
            reply = None if "method" in message else self._pending.pop(message["id"], None)
            if reply is None:
                self.others.put(message)
            elif "error" in message:
                reply.set_exception(RpcError(message["error"]))
            else:
                reply.set_result(message["result"])
        for reply in list(self._pending.values()):
            reply.set_exception(EOFError("The server ended without a reply."))

    def _read_stderr(self):
        for line in self.process.stderr:
            self.stderr += line.decode(errors="replace")


def eventually(check, timeout=TIMEOUT):
    """Return the first true result of `check`. The timeout is for hangs, not a measure of speed."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, "It never came about."
        time.sleep(0.02)
    return result
