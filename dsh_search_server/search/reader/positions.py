"""Asks FTS5 which rows have tokens in a row. Each is quoted, and folding leaves no quote in one, so none is syntax.

Rows never change, so what was read from a range of rows stays true, whatever is written meanwhile.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dsh_search_server.search import tuning
from dsh_search_server.search.reader.cache import Cache
from dsh_search_server.search.reader.database import Database, Integers, concatenate
from dsh_search_server.search.reader.rows import signed
from dsh_search_server.storage.chunks import Chunk
from dsh_search_server.text.query import Phrase


class _Range(NamedTuple):
    schema: str
    shard: int
    first: int
    last: int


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
        ranges = [own for schema in self._shards for own in self._ranges(schema, candidates)]
        return concatenate([self._found.get((spelled, own), partial(self._match, spelled, own)) for own in ranges])

    def _ranges(self, schema: str, candidates: Integers) -> Iterator[_Range]:
        rows, (shards, first_rows) = np.sort(signed(schema, candidates)), self._shards[schema]
        cuts = [*rows.searchsorted(first_rows).tolist(), len(rows)]
        for shard, (start, end) in zip(shards, pairwise(cuts), strict=True):
            if start < end:
                yield _Range(schema, shard, rows.item(start), rows.item(end - 1))

    def _match(self, spelled: str, within: _Range) -> Integers:
        schema, shard, first, last = within
        select = f"SELECT group_concat(rowid) FROM {schema}.text_{shard}(?) WHERE rowid BETWEEN ? AND ?"
        return signed(schema, self._db.integers(select, (spelled, first, last)))
