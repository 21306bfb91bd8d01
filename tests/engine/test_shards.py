"""An index of many shards, which a real history needs hundreds of megabytes to reach."""

import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from string import ascii_lowercase

import apsw
import pytest

from dsh_search_server.search.reader import parallel
from dsh_search_server.search.reader.database import Database
from dsh_search_server.settings import Settings
from dsh_search_server.storage import chunks, maintenance, shards
from dsh_search_server.storage.file import IndexFile
from dsh_search_server.storage.store import Store
from dsh_search_server.sync.policy import Policy
from tests.support.logs import said

NAMES = ["alder", "birch", "cedar", "hazel", "larch", "rowan"]


@pytest.fixture
def logs(root, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_CHARACTERS", 100)
    return {name: said(root, name, f"the {name}wood pile " * 4) for name in NAMES}


def maintain(index):
    """Return the shards whose text was written again, and the words that a query could still be expanded to."""
    with closing(apsw.Connection(str(index))) as db:
        db.execute("PRAGMA secure_delete = ON").fetchall()

        def pages():
            numbers = [shard for (shard,) in db.execute("SELECT shard FROM shards")]
            return {shard: db.execute(f"SELECT * FROM text_{shard}_data WHERE id > 10").fetchall() for shard in numbers}

        before = pages()
        while maintenance.step(Store(db)):
            pass
        after = pages()
        words = {word for (blob,) in db.execute("SELECT words FROM chunks") for word in chunks.unpack_words(blob)}
    return [shard for shard in before if before[shard] != after.get(shard)], words


@pytest.mark.parametrize("gone", [["cedar"], NAMES[:5]])
def test_a_purge_rewrites_only_the_shards_that_held_the_sessions(logs, start, index, gone):
    engine = start()
    assert len(engine.ids("pile")) == len(NAMES)
    for name in gone:
        logs[name].path.unlink()
    engine.request("session/reconcile")
    rewritten, words = maintain(index)

    assert 0 < len(rewritten) <= len(gone)
    kept = [name for name in NAMES if name not in gone]
    assert [name for name in NAMES if f"{name}wood" in words] == kept
    assert sorted(engine.ids("pile")) == sorted(engine.ids("wood")) == kept
    assert not any(f"{name}wood".encode() in index.read_bytes() for name in gone)


def test_a_session_that_grew_through_several_shards_is_one(logs, start):
    engine = start()
    for number in range(5):
        logs["alder"].prompt(f"kindling number {number} " * 8)
        logs["alder"].save()
        engine.request("session/reconcile")
    item = engine.search("alderwood kindling")["items"][0]
    assert (item["session"]["id"], item["hits"], item["missing"]) == ("alder", 6, [])
    assert len(engine.hits("alder", '"kindling number"')) == 5


def test_a_purge_leaves_no_term_in_pages_shared_with_other_chunks(root, start, index, monkeypatch):
    monkeypatch.setattr(chunks, "MOST_BUFFERED", 500)
    monkeypatch.setattr(shards, "SHARD_CHARACTERS", 30_000)
    rng, engine, words, logs = random.Random(0), start(), {}, {}
    for name in NAMES:
        words[name] = {"".join(rng.choices(ascii_lowercase, k=14)) for _ in range(1500)}
        logs[name] = said(root, name, "hello", " ".join(sorted(words[name])))
        engine.request("session/reconcile")
    logs["cedar"].path.unlink()
    engine.request("session/reconcile")
    maintain(index)

    stored = {word.decode() for word in re.findall(rb"(?=([a-z]{14}))", index.read_bytes())}
    assert [name for name in NAMES if words[name] & stored] == [name for name in NAMES if name != "cedar"]


def test_a_phrase_is_found_in_every_shard_whichever_thread_asks(logs, start, monkeypatch):
    askers, integers = set(), Database.integers

    def slowly(db, sql, values=()):
        if ".text_" in sql:
            askers.add(threading.current_thread())
            time.sleep(0.05)
        return integers(db, sql, values)

    monkeypatch.setattr(Database, "integers", slowly)
    engine = start()
    assert sorted(engine.ids('"pile the"')) == NAMES
    assert len(askers) == 2
    engine.engine.rebuild().result()
    assert engine.ids('"the pile"', match="all") == []
    assert sorted(engine.ids('"pile the"')) == NAMES


def test_shared_statements_see_one_snapshot(logs, start, index):
    engine, file = start(), IndexFile(index)
    engine.request("session/reconcile")
    writing, identity = file.connect(Policy.of(Settings()).digest)
    with closing(writing), closing(Database(lambda: time.sleep(0.02))) as db:
        db.attach(file, identity)
        statements = [("SELECT group_concat(number + ?) FROM disk.sessions", (number,)) for number in range(6)]
        with db.snapshot():
            before = [db.integers(*statement).tolist() for statement in statements]
            logs["cedar"].path.unlink()
            engine.request("session/reconcile")
            assert [found.tolist() for found in parallel.integers_of_each(db, statements)] == before
        with db.snapshot():
            assert {len(found) for found in parallel.integers_of_each(db, statements)} == {len(NAMES) - 1}


def test_a_phrase_is_found_when_no_thread_can_help(logs, start, monkeypatch):
    monkeypatch.setattr(parallel, "_HELPER", ended := ThreadPoolExecutor())
    ended.shutdown()
    assert sorted(start().ids('"pile the"')) == NAMES
