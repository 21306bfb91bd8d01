"""One id in several places is one session."""

import pytest

from tests.conformance.connection import refused
from tests.conformance.history import delete, ruin
from tests.support.logs import EPOCH, said


async def assert_counts(server, log):
    """This log is the session, and no other copy of it shows."""
    (item,) = (await server.search("copy"))["items"]
    text = log.events[0]["data"]["content"][0]["text"]
    assert (item["session"]["path"], item["bestMatch"]["snippet"]) == (str(log.path), text)
    assert list((await server.sessions()).values()) == [item["session"]]
    assert [hit["snippet"] for hit in await server.hits(log.id, "copy")] == [text]


@pytest.mark.parametrize("elsewhere", ["folder", "project", "root"])
async def test_the_highest_format_wins(connect, root, tmp_path, elsewhere):
    (other := tmp_path / "other").mkdir()
    cwd = "/srv/blog" if elsewhere == "project" else "/srv/shop"
    old = said(other if elsewhere == "root" else root, "s", "stale copy", version=3, cwd=cwd, created=EPOCH + 60_000)
    new = said(root, "s", "migrated copy")
    server = await connect("--root", other)
    await assert_counts(server, new)
    assert await server.ids("stale") == []
    assert (await server.ask("status"))["sessions"] == 1
    new.path.unlink()
    await assert_counts(server, old)


async def test_then_the_latest_activity_wins(connect, root, tmp_path):
    backup = said(tmp_path / "backup", "s", "backup copy")
    original = said(root, "s", "original copy", "and more")
    server = await connect("--root", tmp_path / "backup")
    await assert_counts(server, original)
    backup.prompt("resumed here", time=EPOCH + 60_000)
    backup.save()
    assert await server.seqs("s", "resumed") == [1]
    await assert_counts(server, backup)
    await server.ask("unmount", root=str(tmp_path / "backup"))
    await assert_counts(server, original)


async def test_an_unreadable_newer_format_is_not_passed_over(connect, root, tmp_path):
    old = said(tmp_path / "backup", "s", "stale copy", version=3)
    new = ruin(said(root, "s", "migrated copy"))
    server = await connect("--root", tmp_path / "backup")
    assert await server.ids("copy") == []
    with refused("CORRUPT_SESSION"):
        await server.search_in("s", "copy")
    delete(new)
    assert await server.seqs("s", "stale") == [0]
    await assert_counts(server, old)


async def test_search_in_follows_a_log_to_another_project(connect, root):
    log = said(root, "s", "first copy")
    server = await connect()
    await assert_counts(server, log)
    delete(log)
    moved = said(root, "s", "moved copy", cwd="/srv/blog")
    assert await server.seqs("s", "moved") == [0]
    await assert_counts(server, moved)
