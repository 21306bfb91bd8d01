"""What one would write first: one FTS5 table ranked by bm25. It pays for no pipe and makes no snippets."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from benchmarks.documents import documents_in, logs_under
from benchmarks.peers.peer import PAGE, Peer, Search

# The session is in the rowid, so that grouping reads no stored text.
_SESSION_SHIFT = 24
_BEST_SESSIONS = f"""
SELECT rowid >> {_SESSION_SHIFT}, min(rank) FROM documents WHERE documents MATCH ? GROUP BY 1 ORDER BY 2 LIMIT {PAGE}
"""


def quoted_words(query: str) -> str:
    return " ".join('"' + word.replace('"', '""') + '"' for word in query.split())


class Plain(Peer):
    name = "plain FTS5"

    def install(self) -> None:
        """It needs only what the product does."""

    def build(self, root: Path, data: Path) -> None:
        rows = (
            (session << _SESSION_SHIFT | ordinal, document.text)
            for session, log in enumerate(logs_under(root))
            for ordinal, document in enumerate(documents_in(log))
        )
        with closing(apsw.Connection(str(data / "index.db"))) as database, database:
            database.execute("CREATE VIRTUAL TABLE documents USING fts5 (text)")
            database.executemany("INSERT INTO documents (rowid, text) VALUES (?, ?)", rows)

    @contextmanager
    def searching(self, root: Path, data: Path, prefix: bool = False) -> Iterator[Search]:
        with closing(apsw.Connection(str(data / "index.db"))) as database:
            yield lambda query: len(database.execute(_BEST_SESSIONS, [quoted_words(query) + "*" * prefix]).fetchall())
