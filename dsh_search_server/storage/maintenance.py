"""Background work in short steps: merging a shard's segments, and purging removed text from the file's bytes.

What is owed is recorded in the index, so a run that ends early leaves it to the next.
"""

from typing import NamedTuple

import apsw

from dsh_search_server.storage.damage import checked
from dsh_search_server.storage.shards import tidy_shard
from dsh_search_server.storage.store import Store

# Within one transaction freed pages are used again rather than zeroed first, so a step takes a whole table.
_PAGES_A_STEP = 8000
_FEW_COMMITS = 8
# The newest shard is merged too, but seldom enough that a commit's share of the rewriting stays small.
_MANY_COMMITS, _CHARACTERS_A_COMMIT = 200, 20_000
# Inbox entries are withdrawn all the time, so their words wait for the next removal of a session.
_NEXT_SHARD = f"""
    SELECT shard, is_merging FROM shards
    WHERE is_merging OR (removed AND (SELECT purging FROM state))
        OR (commits > {_FEW_COMMITS} AND shard < (SELECT max(shard) FROM shards))
        OR (commits > {_MANY_COMMITS} AND commits * {_CHARACTERS_A_COMMIT} > characters)
    ORDER BY is_merging DESC, removed > 0 DESC LIMIT 1
"""


class Owed(NamedTuple):
    merging: bool
    purging: bool

    def __bool__(self) -> bool:
        return self.merging or self.purging


def owed(store: Store) -> Owed:
    purging = checked(store.db.execute("SELECT purging FROM state").get, int)
    return Owed(store.db.execute(_NEXT_SHARD).get is not None, bool(purging))


def step(store: Store) -> bool:
    """Do a little of what is owed, under the write lock. Return whether another step would help now."""
    db = store.db
    if found := db.execute(_NEXT_SHARD).get:
        shard, is_merging = checked(found, tuple[int, int])
        try:
            db.execute("BEGIN IMMEDIATE")
            (_go_on_merging if is_merging else _start_merging)(db, shard)
            db.execute("COMMIT")
        finally:
            store.roll_back()
        return True
    # Moving pages costs writes, and the next rows will fill a few free ones anyway.
    if db.pragma("freelist_count") > db.pragma("page_count") // 5:
        db.execute("PRAGMA incremental_vacuum").fetchall()
    if store.empty_wal() and owed(store).purging:
        db.execute("UPDATE state SET purging = 0")
        store.empty_wal()
    return False


def _start_merging(db: apsw.Connection, shard: int) -> None:
    """Deleted words stay in a segment until it is rewritten. A negative merge starts on all segments."""
    if tidy_shard(db, shard):
        _merge(db, shard, -1)
        db.execute("UPDATE shards SET is_merging = 1, commits = 0 WHERE shard = ?", (shard,))


def _go_on_merging(db: apsw.Connection, shard: int) -> None:
    if not _merge(db, shard, _PAGES_A_STEP):
        db.execute("UPDATE shards SET is_merging = 0 WHERE shard = ?", (shard,))


def _merge(db: apsw.Connection, shard: int, pages: int) -> bool:
    """Return whether there was anything to merge, which FTS5 tells only through the count of changes."""
    before = db.total_changes()
    db.execute(f"INSERT INTO text_{shard} (text_{shard}, rank) VALUES ('merge', ?)", (pages,))
    return db.total_changes() - before >= 2
