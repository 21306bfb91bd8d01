"""Rebuilding beside a process that has the index open. CI runs this on Windows too."""

from contextlib import closing

import apsw

from dsh_search_server.engine import Engine
from dsh_search_server.storage.writer import build_of
from tests.support.logs import said


def _build(index):
    with closing(apsw.Connection(str(index), flags=apsw.SQLITE_OPEN_READONLY)) as db:
        return build_of(db, "main")


def test_a_running_server_follows_a_rebuild(root, index, serve):
    said(root, "before", "walrus")
    with Engine([root], index, watch=False) as engine:
        engine.reconcile().result()
    old_build = _build(index)
    server = serve()
    assert server.ids("walrus") == ["before"]
    said(root, "after", "narwhal")

    with Engine([root], index, watch=False) as engine:
        counts = engine.rebuild().result()

    assert counts.added + counts.unchanged == 2  # The server may be the first to fill the new file.
    assert (server.ids("walrus"), server.ids("narwhal")) == (["before"], ["after"])
    assert "damaged" not in server.stderr
    server.close()
    assert _build(index) != old_build
