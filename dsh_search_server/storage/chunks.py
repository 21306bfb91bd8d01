"""Writes a run of rows as a chunk: each row's record, the postings, and the words that a query could be expanded to.

A small chunk keeps its postings together in one value, which is cheap to write and which readers hold in memory.
Once a shard has enough of those, they are merged into a chunk whose lists are looked up term by term.
"""

import re
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import apsw
import numpy as np
from numpy.typing import NDArray

from dsh_search_server.storage.compression import compressor, decompress
from dsh_search_server.storage.damage import Damage, checked
from dsh_search_server.storage.packing import pack_apart, pack_together, unpack_apart, unpack_together
from dsh_search_server.storage.postings import MOST_ROWS, PostingBuffer, PostingLists
from dsh_search_server.storage.schema import ROW_RECORD
from dsh_search_server.storage.starts import pack_starts
from dsh_search_server.text.characters import EMOJI, MARKER

MOST_BUFFERED = 100_000  # Postings, in all the small chunks of a shard.
_MOST_SMALL_CHUNKS = 100
_LISTS_AT_ONCE = 4096
_LONG_LIST = 400  # Bytes.
# Letters, with at most two runs of digits among them. That leaves out numbers, single letters and most random text.
_WORD = re.compile(
    rb"""\n (?!%b|%b) (?=.{2,60}$) (?=.*[a-z\x80-\xff]) (?!(?=[a-f]*\d)[0-9a-f]{7,}$)  # Not a hash.
    (?:[a-z\x80-\xff]*+\d*+){2} [a-z\x80-\xff]*+ $"""
    % (MARKER.encode(), EMOJI.encode()),
    re.MULTILINE | re.VERBOSE,
)


class Chunk(NamedTuple):
    number: int
    shard: int
    first_row: int
    rows: int
    buffered: int | None


def list_chunks(db: apsw.Connection, schema: str, shard: int | None = None) -> list[Chunk]:
    """Return the chunks of one shard or of all, in the order of their rows."""
    select = f"""SELECT chunk, shard, first_row, rows, buffered FROM {schema}.chunks
        WHERE shard BETWEEN ifnull(?1, 0) AND ifnull(?1, 1 << 62) ORDER BY shard, first_row"""
    chunks, end = checked(db.execute(select, (shard,)).fetchall(), list[Chunk]), 1
    for chunk in chunks:
        if chunk.first_row < end or not 0 < chunk.rows <= MOST_ROWS:
            raise Damage("chunks overlap")
        end = chunk.first_row + chunk.rows
    return chunks


def unpack_records(blob: bytes) -> NDArray[np.void]:
    data = decompress(blob)
    if len(data) % ROW_RECORD.itemsize:
        raise Damage("a chunk's records are cut short")
    return np.frombuffer(data, ROW_RECORD)


def unpack_words(blob: bytes) -> list[str]:
    return decompress(blob).decode().split()


def add_chunk(db: apsw.Connection, shard: int, first_row: int, records: bytes, postings: PostingBuffer) -> None:
    if postings.size > MOST_BUFFERED:
        merge_small_chunks(db, shard)
        _insert(db, shard, first_row, records, postings.merged(), is_large=True)
        return
    _insert(db, shard, first_row, records, postings.merged(), is_large=False)
    small = _small_chunks(db, shard)
    are_enough = sum(chunk.buffered or 0 for chunk in small) > MOST_BUFFERED
    if are_enough or len(small) > _MOST_SMALL_CHUNKS:
        _merge(db, small, is_large=are_enough)


def merge_small_chunks(db: apsw.Connection, shard: int) -> None:
    """No more will follow them, so readers should not have to hold their postings in memory."""
    _merge(db, _small_chunks(db, shard), is_large=True)


def merge_chunks(db: apsw.Connection, shard: int, may_stay_small: bool) -> None:
    chunks = list_chunks(db, "main", shard)
    _merge(db, chunks, is_large=not may_stay_small or any(chunk.buffered is None for chunk in chunks))


def delete_chunks(db: apsw.Connection, chunks: list[Chunk]) -> None:
    numbers = [(chunk.number,) for chunk in chunks]
    long_lists = "SELECT gaps FROM main.terms WHERE chunk = ? AND typeof(gaps) = 'integer'"
    db.executemany(f"DELETE FROM main.long_lists WHERE id IN ({long_lists})", numbers)
    for table in ("chunks", "terms", "starts"):
        db.executemany(f"DELETE FROM main.{table} WHERE chunk = ?", numbers)


def _small_chunks(db: apsw.Connection, shard: int) -> list[Chunk]:
    """These are always the shard's last."""
    return [chunk for chunk in list_chunks(db, "main", shard) if chunk.buffered is not None]


def _merge(db: apsw.Connection, chunks: list[Chunk], is_large: bool) -> None:
    """Make neighbouring chunks one, without the postings and the words of deleted rows."""
    if not chunks:
        return
    (_, shard, first_row, *_), postings, records = chunks[0], PostingBuffer(), []
    is_kept = np.zeros(sum(chunk.rows for chunk in chunks), bool)
    select = f"SELECT rowid - ?1 FROM main.text_{shard} WHERE rowid >= ?1 AND rowid < ?1 + ?2"
    kept = db.execute(select, (first_row, len(is_kept))).fetchall()
    try:
        is_kept[np.array(kept, np.int64)] = True
        for chunk in chunks:
            blob, own = db.execute("SELECT lists, records FROM main.chunks WHERE chunk = ?", (chunk.number,)).get
            records.append(decompress(own))
            for lists in _lists_of(db, chunk) if chunk.buffered is None else [unpack_together(blob)]:
                postings.add(lists.only(is_kept[chunk.first_row - first_row :]), chunk.first_row - first_row)
    except (IndexError, OverflowError) as error:
        raise Damage("a shard's chunks do not fit its rows") from error
    delete_chunks(db, chunks)
    _insert(db, shard, first_row, b"".join(records), postings.merged(), is_large)


def _lists_of(db: apsw.Connection, chunk: Chunk) -> Iterator[PostingLists]:
    select = "SELECT CAST(term AS BLOB), size, gaps FROM main.postings WHERE chunk = ?"
    found = db.execute(select, (chunk.number,)).fetchall()
    for start in range(0, len(found), _LISTS_AT_ONCE):
        terms, sizes, blobs = zip(*found[start : start + _LISTS_AT_ONCE], strict=True)
        rows = unpack_apart(sizes, blobs, [0] * len(sizes), chunk.rows)
        yield PostingLists(b"\n".join(terms), np.array(sizes), rows.astype(np.uint16))


def _insert(
    db: apsw.Connection, shard: int, first_row: int, records: bytes, lists: PostingLists, is_large: bool
) -> None:
    pack, row_count = compressor(), len(records) // ROW_RECORD.itemsize
    buffer = (None, None) if is_large else (len(lists.rows), pack_together(lists))
    words = b"".join(_WORD.findall(b"\n" + lists.terms))
    columns = shard, first_row, row_count, len(lists.sizes), *buffer, pack(records), pack(words)
    db.execute("INSERT INTO main.chunks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", columns)
    if is_large:
        chunk, terms = db.last_insert_rowid(), lists.terms.decode().split()
        gaps = (blob if len(blob) < _LONG_LIST else _add_long_list(db, blob) for blob in pack_apart(lists))
        values = zip(repeat(chunk), terms, lists.sizes.tolist(), gaps)
        db.executemany("INSERT INTO main.terms VALUES (?, ?, ?, ?)", values)
        starts = ((chunk, *start) for start in pack_starts(terms, lists, row_count))
        db.executemany("INSERT INTO main.starts VALUES (?, ?, ?)", starts)


def _add_long_list(db: apsw.Connection, gaps: bytes) -> int:
    db.execute("INSERT INTO main.long_lists (gaps) VALUES (?)", (gaps,))
    return db.last_insert_rowid()
