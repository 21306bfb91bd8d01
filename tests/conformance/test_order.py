"""The three orders, and how ties fall."""

import pytest

from tests.support.logs import EPOCH, Log, said

MODES = ["all", "any", "phrase"]
TIED = ["tie-B", "tie-a", "tie-a10", "tie-a9"]


@pytest.fixture(scope="module")
def history(shared_root):
    # Begun first and with the oldest match, yet the last to be active.
    resumed = said(shared_root, "resumed", "deploy the shop" + " and so on" * 20)
    resumed.end_turn()
    resumed.event("turn/start", {"turn": 2}, time=EPOCH + 90_000)
    resumed.save()
    said(shared_root, "early", "deploy the shop" + " and so on" * 200, created=EPOCH + 10_000)
    said(shared_root, "late", "deploy", created=EPOCH + 20_000)
    for name in reversed(TIED):
        said(shared_root, name, "rollback")
    said(shared_root, "tie-newer", "rollback", created=EPOCH + 1)
    clock = Log(shared_root, "clock")
    for time in (5, 9, 9, 1):
        clock.prompt("retry", time=EPOCH + time)
    clock.save()


@pytest.mark.parametrize("match", MODES)
async def test_sessions_are_ordered_by_their_last_event(server, match):
    assert await server.ids("deploy", match=match, order="newest") == ["resumed", "late", "early"]
    assert await server.ids("deploy", match=match, order="oldest") == ["early", "late", "resumed"]


async def test_relevance_is_the_default(server):
    assert await server.ids("deploy") == await server.ids("deploy", order="relevance") == ["late", "resumed", "early"]


@pytest.mark.parametrize("match", MODES)
async def test_events_are_ordered_by_seq_whatever_their_times(server, match):
    assert await server.seqs("clock", "retry", match=match, order="oldest") == [0, 1, 2, 3]
    assert await server.seqs("clock", "retry", match=match, order="newest") == [3, 2, 1, 0]


@pytest.mark.parametrize("match", MODES)
async def test_ties_go_to_the_newer_then_the_lower_id_and_seq(server, match):
    assert await server.ids("rollback", match=match) == ["tie-newer", *TIED]
    assert await server.ids("rollback", match=match, order="newest") == ["tie-newer", *TIED]
    assert await server.ids("rollback", match=match, order="oldest") == [*TIED, "tie-newer"]
    assert await server.seqs("clock", "retry", match=match, order="relevance") == [1, 2, 0, 3]
    (item,) = (await server.search("retry", match=match))["items"]
    assert item["bestMatch"]["seq"] == 1


async def test_list_has_the_latest_activity_first(server):
    assert list(await server.sessions()) == ["resumed", "late", "early", "tie-newer", *TIED, "clock"]


async def test_ties_fall_alike_however_the_index_was_built(connect, root):
    server = await connect()
    await server.open(said(root.parent / "unmounted", TIED[2], "rollback"))
    for name in (TIED[3], TIED[0], TIED[1]):
        said(root, name, "rollback")
        await server.ask("reconcile")
    for match in MODES:
        assert await server.ids("rollback", match=match) == TIED
