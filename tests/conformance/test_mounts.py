"""Roots come and go, on request or by accident."""

import asyncio

import pytest

from tests.conformance.connection import eventually, refused
from tests.support.logs import Log, said

LIVE = {"availability": ["live"]}


@pytest.fixture
def usb(tmp_path, root):
    said(root, "home", "deploy")
    said(tmp_path / "usb", "usb", "deploy")
    return tmp_path / "usb"


async def test_a_search_sees_earlier_mounts_without_awaiting_them(connect, usb):
    server, replies = await connect(), []
    for method in ("mount", "unmount", "mount"):
        replies += [server.ask(method, root=str(usb))]
    assert await server.ids("deploy") == ["home", "usb"]
    replies += [server.ask("unmount", root=str(usb))]
    assert await server.ids("deploy") == ["home"]
    assert await asyncio.gather(*replies) == [None] * 4


async def test_unmounting_hides_rows_and_keeps_them(connect, root, usb):
    server = await connect("--root", usb)
    assert await server.counts() == {"added": 2}
    await server.ask("unmount", root=str(usb))
    await server.ask("reconcile")
    status = await server.ask("status")
    assert (status["sessions"], status["documents"], status["roots"]) == (1, 1, [{"path": str(root)}])
    assert list(await server.sessions()) == ["home"]
    with refused("SESSION_NOT_FOUND"):
        await server.search_in("usb", "deploy")
    await server.ask("mount", root=str(usb))
    assert await server.counts() == {"unchanged": 2}


async def test_mounting_again_catches_up(connect, usb):
    server = await connect("--root", usb)
    await server.counts()
    await server.ask("unmount", root=str(usb))
    said(usb, "later", "rollback")
    await server.ask("mount", root=str(usb))
    assert await server.ids("rollback") == ["later"]


async def test_a_root_is_mounted_once_however_it_is_spelled(connect, root, usb):
    server = await connect()
    for spelling in (usb, f"{usb}/", root / ".." / "usb"):
        await server.ask("mount", root=str(spelling))
    assert [entry["path"] for entry in (await server.ask("status"))["roots"]] == [str(root), str(usb)]
    for _ in range(2):
        await server.ask("unmount", root=f"{usb}/")
        assert await server.ids("deploy") == ["home"]


async def test_a_lost_root_fails_only_the_requests_that_need_it(connect, root, usb):
    server = await connect("--root", usb)
    (live := Log(root, "live")).prompt("deploy")
    await server.open(live)
    await server.counts()
    usb.rename(usb.with_name("unplugged"))
    for request in (server.search("deploy"), server.ask("list"), server.search_in("usb", "x"), server.read("usb", 0)):
        with refused("PERSISTENCE_FAILED", saying=str(usb)):
            await request
    assert await server.ids("deploy", sessionFilter=LIVE) == list(await server.sessions(**LIVE)) == ["live"]
    assert await server.seqs("home", "deploy") == await server.seqs("live", "deploy") == [0]
    assert ["error" in entry for entry in (await server.ask("status"))["roots"]] == [False, True]
    await server.ask("open", sessionId="usb", events=live.events)
    assert await server.seqs("usb", "deploy") == [0]
    await server.ask("unmount", root=str(usb))
    assert await server.ids("deploy") == ["home", "live", "usb"]


async def test_a_lost_root_keeps_its_rows(connect, usb):
    server = await connect("--root", usb)
    await server.counts()
    unplugged = usb.rename(usb.with_name("unplugged"))
    assert (await server.ask("reconcile"))["removed"] == 0
    await server.end()
    unplugged.rename(usb)
    assert await (await connect("--root", usb)).counts() == {"unchanged": 2}


async def test_a_lost_root_recovers_by_itself(connect, usb):
    server = await connect("--root", usb)
    await server.counts()
    unplugged = usb.rename(usb.with_name("unplugged"))
    with refused("PERSISTENCE_FAILED"):
        await server.search("deploy")
    said(unplugged, "later", "deploy")
    unplugged.rename(usb)
    await eventually(lambda: server.ids("deploy"), lambda ids: ids == ["home", "later", "usb"])


@pytest.mark.parametrize("is_a_file", [False, True])
async def test_a_root_that_was_never_there_is_no_empty_history(connect, tmp_path, is_a_file):
    if is_a_file:
        (tmp_path / "typo").touch()
    server = await connect("--root", tmp_path / "typo")
    with refused("PERSISTENCE_FAILED", saying="typo"):
        await server.search("deploy")
    (tmp_path / "typo").unlink(missing_ok=True)
    said(tmp_path / "typo", "found", "deploy")
    await eventually(lambda: server.ask("status"), lambda status: status["sessions"] == 1)
    assert await server.ids("deploy") == ["found"]
