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
from dsh_search_server.search.reader.rows import RowMap, signed
from dsh_search_server.storage.damage import checked
from dsh_search_server.storage.postings import differs
from dsh_search_server.storage.schema import session_token
from dsh_search_server.storage.store import DISK
from dsh_search_server.text.query import Phrase


class _Range(NamedTuple):
    """Rows of one shard, and perhaps only those of one session."""

    schema: str
    shard: int
    first: int
    last: int
    session: int = 0


class Positions:
    def __init__(self, db: Database, rows: RowMap) -> None:
        self._db, self._rows = db, rows
        self._shards: dict[str, tuple[list[int], Integers]] = {}
        self._found: Cache[Integers] = Cache(tuning.PHRASE_CACHE_BYTES, lambda rows: rows.nbytes)

    def load(self, schema: str) -> None:
        found = checked(self._db.rows(f"SELECT shard, first_row FROM {schema}.shards"), list[tuple[int, int]])
        self._shards[schema] = [shard for shard, _ in found], np.array([first for _, first in found], np.int64)

    def rows_with(self, phrase: Phrase, candidates: Integers, rarest: int) -> Integers:
        """Return those of the candidates that have the phrase, and perhaps other rows that have it.

        FTS5 walks the list of the phrase's rarest token, which has `rarest` postings. If that is long, it is quicker
        to ask about each session apart. A prefix would be merged anew for each.
        """
        apart = 0 if phrase.unfinished else rarest // tuning.POSTINGS_A_SESSION
        spelled = f'"{" ".join(phrase.tokens)}"' + "*" * phrase.unfinished
        ranges = [own for schema in self._shards for own in self._ranges(schema, candidates, apart)]
        return concatenate([self._found.get((spelled, own), partial(self._match, spelled, own)) for own in ranges])

    def _ranges(self, schema: str, candidates: Integers, apart: int) -> Iterator[_Range]:
        rows = candidates.compress(candidates > 0) if schema == DISK else -candidates.compress(candidates < 0)
        rows.sort()
        if not len(rows):
            return
        shards, first_rows = self._shards[schema]
        for shard, own in zip(shards, np.split(rows, np.searchsorted(rows, first_rows[1:])), strict=True):
            if not len(own):
                continue
            numbers = self._rows.number.take(signed(schema, own))
            if len(firsts := differs(numbers).nonzero()[0]) * len(shards) <= apart:
                for first, end in pairwise([*firsts.tolist(), len(own)]):
                    yield _Range(schema, shard, own.item(first), own.item(end - 1), numbers.item(first))
            else:
                yield _Range(schema, shard, own.item(0), own.item(-1))

    def _match(self, spelled: str, within: _Range) -> Integers:
        schema, shard, first, last, session = within
        if session:
            # FTS5 looks past the end of a range for a phrase's next match. A token that ends with the session stops it.
            spelled = f'NEAR({spelled} "{session_token(session)}", 999999999)'
        select = f"SELECT group_concat(rowid) FROM {schema}.text_{shard}(?) WHERE rowid BETWEEN ? AND ?"
        return signed(schema, self._db.integers(select, (spelled, first, last)))
