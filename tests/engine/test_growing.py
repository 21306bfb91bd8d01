"""An engine that has followed every change answers as a new one does, however its postings came to be stored."""

import random
from contextlib import closing

import apsw
import pytest

from dsh_search_server.storage import chunks, maintenance, shards
from dsh_search_server.storage.postings import MOST_ROWS
from dsh_search_server.storage.store import Store
from tests.support.logs import Log, said
from tests.support.searching import Searching

TEXT = "the pool pools pooling connect connection retry retryLimit 3 9 3.9 数据 数据库 连接"
WORDS = TEXT.split()
QUERIES = [*WORDS, "p", "con", "conn", "the pool", "pool/conn", "retry limit", "pool retry c", "conection", "数据连接"]


def answers(searching, **params):
    return [searching.search(query, prefix=True, **params) for query in QUERIES]


@pytest.mark.parametrize("seed", range(3))
def test_caches_never_outlive_what_they_were_read_from(root, index, tmp_path, start, monkeypatch, seed):
    monkeypatch.setattr(chunks, "MOST_BUFFERED", 60)
    monkeypatch.setattr(shards, "SHARD_CHARACTERS", 3000)
    rng, live = random.Random(seed), Log(root, "live")
    logs, grown = [said(root, f"s{number}", "retry") for number in range(4)], start()
    grown.request("session/open", sessionId="live", header=live.header)
    for step in range(40):
        log, text = rng.choice([*logs, live]), " ".join(rng.choices(WORDS, k=rng.choice([1, 2, 8, 90])))
        match rng.randrange(6):
            case 0:
                log.queue((f"q{len(log.events) % 2}", text))
            case 1:
                log.prompt(text, id=f"q{step % 2}")
            case 2:
                log.tool(text)
            case 3 if log is not live and step % 3 == 0:
                log.path.unlink()
                logs[logs.index(log)] = log = said(root, f"later{step}", text)
            case _:
                log.answer(text)
        if log is live:
            grown.request("session/append", sessionId="live", events=live.events)
        else:
            log.save()
        grown.request("session/reconcile")
        if step % 10 == 5:
            with closing(apsw.Connection(str(index))) as db:
                db.set_busy_timeout(5000)
                while maintenance.step(Store(db)):
                    pass
        found = answers(grown)
        if step % 3 == 0:
            with (fresh := Searching(root, tmp_path / f"fresh{step}")).engine:
                fresh.request("session/open", sessionId="live", header=live.header, events=live.events)
                assert found == answers(fresh), step


def test_a_filter_that_passes_every_event_changes_nothing(root, start):
    for number in range(1, 5):
        said(root, f"s{number}", "pool " * (5 - number) + "retry", "retry " * (number % 3))
    searching = start()
    assert answers(searching, eventFilter={"kind": ["prompt"]}) == answers(searching)


def test_a_session_may_have_more_rows_than_a_shard(root, start):
    log = Log(root)
    for number in range(MOST_ROWS // 2 + 10):
        log.answer(f"w{number % 1000}x", reasoning="edge" if number in (0, MOST_ROWS // 2 + 9) else "so")
    log.save(per_frame=500)
    searching = start()
    assert sorted(hit["seq"] for hit in searching.hits("s1", "edge")) == [0, MOST_ROWS // 2 + 9]
    assert searching.search("so")["items"][0]["hits"] == MOST_ROWS // 2 + 8


def test_closed_live_sessions_leave_no_postings_in_memory(root, start, monkeypatch):
    monkeypatch.setattr(chunks, "MOST_BUFFERED", 60)
    monkeypatch.setattr(shards, "SHARD_CHARACTERS", 3000)
    searching, staying = start(), Log(root, "staying")
    staying.prompt("walrus")
    searching.request("session/open", sessionId="staying", header=staying.header, events=staying.events)
    for number in range(20):
        log = Log(root, "passing")
        for turn in range(3):
            log.prompt(" ".join(f"word{number}x{turn}x{place}" for place in range(30)))
        searching.request("session/open", sessionId="passing", header=log.header, events=log.events)
        assert searching.ids(f"word{number}x2x7", match="all") == ["passing"]
        searching.request("session/close", sessionId="passing")

    assert searching.ids("walrus") == ["staying"]
    assert searching.engine._db.rows("SELECT term FROM main.terms") == [("walrus",)]


@pytest.mark.parametrize(
    "garble",
    [
        "UPDATE terms SET gaps = x'01ff' WHERE term = 'walrus'",
        "UPDATE terms SET size = 'many'",
        "UPDATE starts SET bitmap = x'00'",
        "UPDATE chunks SET first_row = -5",
        "UPDATE extents SET last_row = 1 << 22",
    ],
)
def test_garbled_postings_are_repaired(root, index, start, monkeypatch, garble):
    monkeypatch.setattr(chunks, "MOST_BUFFERED", 1)
    said(root, "s1", "walrus tusk")
    said(root, "s2", "narwhal tusk")
    start().request("session/reconcile")
    with closing(apsw.Connection(str(index))) as db:
        db.set_busy_timeout(5000)
        db.execute(garble)
    searching = start()
    assert [searching.ids(query, prefix=True, match="all") for query in ("wa", "walrus tusk")] == [["s1"], ["s1"]]
