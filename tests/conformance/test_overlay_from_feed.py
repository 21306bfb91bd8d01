"""Live sessions opened without a header, as from the SDK's feed: the log supplies all that was not pushed."""

import copy
import time

import pytest

from tests.conformance.connection import eventually
from tests.conformance.history import delete, reword, ruin
from tests.support.logs import EPOCH, Log, said


@pytest.fixture
def log(root):
    """Not saved."""
    log = Log(root, "s", parentSession="boss", origin="subagent")
    for text in ("step zero", "step one", "step two", "step three"):
        log.prompt(text)
    return log


async def follow(connect, log, *seqs):
    server = await connect()
    await server.ask("open", sessionId=log.id)
    await server.append(log, *seqs)
    return server


async def test_without_events_it_dates_from_its_opening(connect):
    server, earliest = await connect(), int(time.time() * 1000)
    await server.ask("open", sessionId="s")
    session = (await server.sessions())["s"]
    assert earliest <= session["createdAt"] == session["updatedAt"] <= time.time() * 1000 + 1


async def test_the_header_and_the_gaps_come_as_they_reach_the_disk(connect, log):
    server = await follow(connect, log, 1, 3)
    fields = ("createdAt", "origin", "parentSession", "cwd", "persisted", "path")
    page = await server.search_in("s", "step", order="oldest")
    assert [hit["seq"] for hit in page["items"]] == [1, 3]
    assert [page["session"][field] for field in fields] == [EPOCH + 2000, "user", None, None, False, None]
    events, log.events = log.events, log.events[:2]
    log.save()
    page = await server.search_in("s", "step", order="oldest")
    assert [hit["seq"] for hit in page["items"]] == [0, 1, 3]
    assert [page["session"][field] for field in fields] == [EPOCH, "subagent", "boss", "/srv/shop", True, str(log.path)]
    log.events = events
    log.prompt("step four")
    log.save()
    await eventually(lambda: server.ids("four"))
    assert await server.seqs("s", "step") == [0, 1, 2, 3, 4]


async def test_a_pushed_event_stands_in_for_the_logged_one(connect, log):
    server = await follow(connect, log.save(), 3)
    await server.append(reword(copy.deepcopy(log), 1, "pushed"), 1)
    assert (await server.seqs("s", "step"), await server.seqs("s", "pushed")) == ([0, 2, 3], [1])


async def test_a_live_compaction_shadows_events_that_only_the_log_has(connect, log):
    log.save()
    summary = log.compact("The first step or two.", 0, 1)
    server = await follow(connect, log, summary)
    assert await server.seqs("s", "step", eventFilter={"surface": ["shadowed"]}) == [0, 1]


async def test_a_compaction_takes_effect_when_its_gaps_fill(connect, log):
    summary = log.compact("The first step or two.", 0, 2)
    server = await follow(connect, log, 1, 3, summary)
    assert await server.seqs("s", "step") == [1, 3, summary]
    log.save()
    assert await server.seqs("s", "step", eventFilter={"surface": ["current"]}) == [3, summary]


async def test_events_pair_up_across_the_log_and_the_feed(connect, root):
    log = Log(root, "s")
    log.queue(("typed", "find the needle"))
    call = log.call("grep", pattern="hay")
    log.save()
    seqs = log.prompt("find the needle", id="typed"), log.result("one needle", call)
    hits = await (await follow(connect, log, *seqs)).hits("s", "needle", order="oldest")
    assert [(hit["seq"], hit.get("tool")) for hit in hits] == [(2, None), (3, "grep")]


@pytest.mark.parametrize("loss", ["deleted", "ruined", "unmounted"])
async def test_what_the_log_supplied_goes_with_it(connect, root, log, loss):
    server = await follow(connect, log.save(), 3)
    assert await server.ids("zero") == ["s"]
    if loss == "unmounted":
        await server.ask("unmount", root=str(root))
    else:
        (delete if loss == "deleted" else ruin)(log)
    assert await server.ids("zero") == []
    assert await server.seqs("s", "step") == [3]


async def test_a_migration_replaces_what_the_log_supplied(connect, root, log):
    said(root, "s", "step of old", version=3)
    server = await follow(connect, log, 3)
    assert await server.seqs("s", "step") == [0, 3]
    log.save()
    assert (await server.seqs("s", "step"), await server.seqs("s", "old")) == ([0, 1, 2, 3], [])
