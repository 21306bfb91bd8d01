"""While a pass is under way: waiting, not waiting, cancelling, and what the server says unasked."""

import asyncio

import pytest
from lsprotocol.types import CancelParams, WindowClientCapabilities

from tests.conformance.connection import eventually, ids_of, refused
from tests.support.logs import EPOCH, Log, said

SESSIONS = 200


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A root whose first pass outlasts a round trip many times over."""
    root = tmp_path_factory.mktemp("large")
    steps = [" ".join(f"w{step}x{word}" for word in range(60)) for step in range(100)]
    for number in range(SESSIONS):
        said(root, f"s{number}", "deploy", *steps, created=EPOCH + number * 1000)
    return str(root)


async def test_a_waiting_search_holds_up_nothing_else(connect, root, large):
    (live := Log(root, "live")).prompt("rollback")
    server = await connect("--root", large)
    waiting = server.search("deploy", limit=1)
    _, status, page = await asyncio.gather(
        server.open(live), server.ask("status"), server.search("rollback", wait=False)
    )
    assert not waiting.done()
    assert (status["indexing"], status["lastReconcile"]) == (True, None)
    assert (ids_of(page), page["complete"]) == (["live"], False)
    page = await waiting
    assert (ids_of(page), page["complete"]) == ([f"s{SESSIONS - 1}"], True)
    assert await server.counts() == {"added": SESSIONS}
    assert server.progress_reports == {}  # This client did not ask for any.


async def test_without_waiting_pages_come_from_what_is_indexed_so_far(connect, large):
    server, pages = await connect("--root", large), []
    while not pages or not pages[-1]["complete"]:
        pages.append(await server.search("deploy", order="newest", limit=1, wait=False))
        await asyncio.sleep(0.02)
    assert not pages[0]["complete"]
    assert (await server.ask("status"))["sessions"] == SESSIONS
    first_found = next(id for page in pages for id in ids_of(page))
    assert int(first_found.removeprefix("s")) >= SESSIONS // 2  # The newest are indexed first.


async def test_a_cancel_ends_that_wait_and_no_other(connect, large):
    server = await connect("--root", large)
    before = server.search("deploy")
    cancelled = [
        server.send_and_cancel("search", query="deploy"),
        server.send_and_cancel("searchIn", sessionId="s0", query="deploy"),
        server.send_and_cancel("list"),
        server.send_and_cancel("reconcile"),
    ]
    after = server.search("deploy")
    for reply in cancelled:
        with refused("ABORTED"):
            await reply
    assert not before.done()
    assert len((await before)["items"]) == 20 and await after == await before
    assert len(await server.ids("deploy", order="oldest", sessionFilter={"ids": ["s0"]})) == 1


async def test_a_cancel_that_comes_too_late_does_nothing(server):
    page = await server.send("search", {"query": "cache"}, id="answered")
    for id in ("answered", "never sent"):
        server.cancel_request(CancelParams(id))
    assert await server.search("cache") == page


async def test_progress_runs_from_begin_to_end(connect, large):
    server = await connect("--root", large, window=WindowClientCapabilities(work_done_progress=True))
    await server.counts()
    (reports,) = server.progress_reports.values()
    await eventually(lambda: reports[-1].kind == "end")
    assert [report.kind for report in reports] == ["begin", *["report"] * (len(reports) - 2), "end"]
    percentages = [report.percentage for report in reports[:-1]]
    assert percentages == sorted(percentages) and 0 <= percentages[0] <= percentages[-1] <= 100


async def test_a_client_that_searches_again_on_each_notice_stays_current(connect, root, tmp_path):
    log, other = said(root, "stored", "deploy"), said(tmp_path / "other", "mounted", "deploy")
    (live := Log(root, "live")).prompt("deploy")
    server = await connect()

    async def hear_until(*expected):
        while True:
            await eventually(lambda: server.changes)
            assert all(params == {} for params in server.changes)
            server.changes.clear()
            if await server.ids("deploy") == list(expected):
                return

    await hear_until("stored")
    said(root, "new", "deploy")
    await hear_until("new", "stored")
    await server.open(live, [])
    await hear_until("new", "stored")
    await server.append(live, 0)
    await hear_until("live", "new", "stored")
    await server.ask("close", sessionId="live")
    await hear_until("new", "stored")
    await server.ask("mount", root=str(other.path.parents[2]))
    await hear_until("mounted", "new", "stored")
    await server.ask("unmount", root=str(other.path.parents[2]))
    await hear_until("new", "stored")
    log.path.unlink()
    await hear_until("new")


async def test_notices_are_coalesced(connect, root):
    server, log = await connect(), Log(root)
    await server.open(log)
    await asyncio.gather(*(server.append(log, log.prompt("deploy")) for _ in range(200)))
    await eventually(lambda: server.changes)
    assert len(server.changes) < 100
