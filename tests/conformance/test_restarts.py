"""What a second server makes of the index that the first one left."""

import sqlite3
from contextlib import closing

from tests.conformance.connection import refused
from tests.conformance.history import delete, reword, ruin
from tests.support.logs import Log, said


async def index_once(connect):
    server = await connect()
    page = await server.search("deploy")
    await server.end()
    return page


async def test_unchanged_logs_are_not_read_again(connect, root, index):
    said(root, "a", "deploy")
    said(root, "b", "deploy", version=0)
    page, file = await index_once(connect), index.stat().st_ino
    server = await connect()
    assert await server.search("deploy") == page
    assert await server.counts() == {"unchanged": 2}
    assert index.stat().st_ino == file


async def test_only_what_changed_meanwhile_is_read(connect, root):
    names = ("kept", "grown", "rewritten", "migrated", "deleted", "ruined")
    _, grown, rewritten, _, deleted, ruined = (said(root, name, "deploy", version=3) for name in names)
    await index_once(connect)
    grown.prompt("rollback")
    grown.save()
    reword(rewritten, 0, "rollback").rewrite()
    said(root, "migrated", "rollback")
    said(root, "new", "rollback")
    delete(deleted)
    ruin(ruined)
    server = await connect()
    assert await server.counts() == {"added": 1, "updated": 3, "removed": 1, "unchanged": 1, "unreadable": 1}
    assert set(await server.ids("deploy")) == {"kept", "grown"}
    assert set(await server.ids("rollback")) == {"grown", "rewritten", "migrated", "new"}


async def test_persisted_rows_stay_and_live_ones_do_not(connect, root):
    log = said(root, "stored", "deploy")
    first = await connect()
    await first.open(reword(log, 0, "rollback"))
    await first.ask("open", sessionId="unsaved", events=log.events)
    assert await first.ids("rollback") == ["stored", "unsaved"]
    await first.end()
    server = await connect()
    assert (await server.ids("deploy"), await server.ids("rollback")) == (["stored"], [])
    assert {id: session["live"] for id, session in (await server.sessions()).items()} == {"stored": False}
    assert await server.counts() == {"unchanged": 1}
    with refused("SESSION_NOT_FOUND"):
        await server.append(log, 0)


async def test_a_log_goes_on_from_where_the_last_server_left_it(connect, root):
    log = Log(root)
    first, call = log.prompt("deploy"), log.call("grep", pattern="deploy")
    log.save()
    await index_once(connect)
    log.compact("We set out to deploy.", first, log.result("deploy.sh", call))
    log.save()
    hits = await (await connect()).hits(log.id, "deploy", order="oldest")
    expected = [("shadowed", None), ("log-only", "grep"), ("shadowed", "grep"), ("current", None)]
    assert [(hit["surface"], hit.get("tool")) for hit in hits] == expected


async def test_another_schema_resets_the_index_and_nothing_else(connect, root, index):
    log = said(root, "a", "deploy")
    page = await index_once(connect)
    (neighbour := index.with_name("notes.txt")).write_text("mine")
    untouched = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in (log.path, neighbour)}
    with closing(sqlite3.connect(index)) as db:
        db.execute("PRAGMA user_version = 9999")
    server = await connect()
    assert await server.search("deploy") == page
    assert await server.counts() == {"added": 1}
    assert {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in untouched} == untouched
    assert [path for path in root.rglob("*") if path.is_file()] == [log.path]


async def test_a_database_that_is_no_index_is_refused_and_left_alone(connect, root, index):
    said(root, "a", "deploy")
    index.parent.mkdir()
    with closing(sqlite3.connect(index)) as db:
        db.execute("CREATE TABLE recipes (name)")
    content = index.read_bytes()
    with refused("INDEX_FAILED", saying=str(index)):
        await (await connect()).search("deploy")
    assert index.read_bytes() == content
