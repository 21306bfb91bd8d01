"""Asks FTS5 which rows have tokens in a row. Each is quoted, and folding leaves no quote in one, so none is syntax.

Rows never change, so what was read from a range of rows stays true, whatever is written meanwhile.
"""

from collections.abc import Iterator
from itertools import pairwise, starmap

import numpy as np

from dsh_search_server.search import tuning
from dsh_search_server.search.reader.cache import Cache
from dsh_search_server.search.reader.database import Database, Integers, concatenate
from dsh_search_server.search.reader.parallel import integers_of_each
from dsh_search_server.search.reader.rows import signed
from dsh_search_server.storage.chunks import Chunk
from dsh_search_server.storage.store import DISK
from dsh_search_server.text.query import Phrase


class Positions:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._shards: dict[str, tuple[list[int], Integers]] = {}
        self._found: Cache[Integers] = Cache(tuning.PHRASE_CACHE_BYTES, lambda rows: rows.nbytes)

    def load(self, schema: str, chunks: list[Chunk]) -> None:
        first_rows = dict(sorted({chunk.shard: chunk.first_row for chunk in reversed(chunks)}.items()))
        self._shards[schema] = list(first_rows), np.array(list(first_rows.values()), np.int64)

    def rows_with(self, phrase: Phrase, candidates: Integers) -> Integers:
        """Return those of the candidates that have the phrase, and any rows between them that have it."""
        spelled = f'"{" ".join(phrase.tokens)}"' + "*" * phrase.unfinished
        found = [
            signed(schema, rows) for schema in self._shards for rows in self._by_shard(schema, spelled, candidates)
        ]
        return concatenate(found)

    def _by_shard(self, schema: str, spelled: str, candidates: Integers) -> list[Integers]:
        select = "SELECT group_concat(rowid) FROM {}.text_{}(?) WHERE rowid BETWEEN ? AND ?"
        ranges = self._ranges(schema, candidates)
        statements = [(select.format(schema, shard), (spelled, first, last)) for shard, first, last in ranges]
        found = {statement: rows for statement in statements if (rows := self._found.peek(statement)) is not None}
        new = [statement for statement in statements if statement not in found]
        read = integers_of_each(self._db, new) if schema == DISK else starmap(self._db.integers, new)
        found.update(zip(new, read, strict=True))
        return [self._found.put(statement, found[statement]) for statement in statements]

    def _ranges(self, schema: str, candidates: Integers) -> Iterator[tuple[int, int, int]]:
        """Yield each shard that has candidates, with the first of them and the last."""
        rows, (shards, first_rows) = np.sort(signed(schema, candidates)), self._shards[schema]
        cuts = [*rows.searchsorted(first_rows).tolist(), len(rows)]
        for shard, (start, end) in zip(shards, pairwise(cuts), strict=True):
            if start < end:
                yield shard, rows.item(start), rows.item(end - 1)
