import time

from tests.support.client import TIMEOUT, eventually
from tests.support.logs import said

# Each of its words is at every position of every document, and only the last one never follows the others.
SLOW_QUERY = {"query": "a " * 30 + "b", "match": "phrase"}


def test_a_cancel_interrupts_the_running_statement_and_not_the_next(root, serve):
    said(root, "slow", *["b " + "a " * 20_000] * 60)
    said(root, "quick", "heron")
    server = serve("--verbose")
    assert server.ids("heron") == ["quick"]

    def cancel_once():
        slow = server.send("session/search", **SLOW_QUERY, sessionFilter={"excludeIds": [str(time.time())]})
        following = server.send("session/search", query="heron")
        time.sleep(0.02)
        server.notify("$/cancelRequest", id=slow.id)
        server.notify("$/cancelRequest", id=slow.id)
        assert len(following.result(TIMEOUT)["items"]) == 1
        # The server logs this only on catching SQLite's own SQLITE_INTERRUPT.
        return "Interrupted a running SQLite statement" in server.stderr and slow.exception(TIMEOUT)

    error = eventually(cancel_once)
    assert (error.code, error.name) == (-32800, "ABORTED")
    assert server.search(**SLOW_QUERY)["items"] == []
    assert all("method" in message for message in server.others.queue)


def test_a_change_is_not_cancelled(serve):
    server = serve()
    opened = server.send("session/open", sessionId="live")
    server.notify("$/cancelRequest", id=opened.id)
    assert opened.result(TIMEOUT) is None
    assert server.request("session/list")["items"][0]["id"] == "live"
