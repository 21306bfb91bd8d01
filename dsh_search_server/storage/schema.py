"""The tables. The file and each connection's memory hold the same ones; docs/architecture.md explains them.

A *row* is one text as FTS5 holds it: a document, or either part of an assistant message. Rows are numbered in the
order of writing and never change. A *shard* is a run of rows with an FTS5 table of its own.
"""

from typing import NamedTuple, get_args

import numpy as np

from dsh_search_server.documents.kinds import Kind, Origin, Surface
from dsh_search_server.documents.transcript import ORDINAL_BITS

APPLICATION_ID = int.from_bytes(b"dshS")
# Raise it with any change to the tables, to extraction or to folding.
SCHEMA_VERSION = 3

KINDS: tuple[Kind, ...] = get_args(Kind)
SURFACES: tuple[Surface, ...] = get_args(Surface)
CURRENT, SHADOWED, LOG_ONLY = range(3)

# What a search needs to know of every row, which it therefore keeps in memory.
ROW_RECORD = np.dtype([("number", "<i4"), ("ordinal", "<i4"), ("label", "<u2")])


class Label(NamedTuple):
    """A row's kind of text and rough length, packed into a number that can index a table of weights."""

    kind: Kind
    is_echo: bool
    length_bits: int

    def pack(self) -> int:
        return (self.length_bits * 2 + self.is_echo) * len(KINDS) + KINDS.index(self.kind)


LABELS = [Label(kind, is_echo, bits) for bits in range(32) for is_echo in (False, True) for kind in KINDS]


class SessionRow(NamedTuple):
    """A row of `sessions`: one log, or one live session, which has no root or folder."""

    name: bytes
    version: int
    fingerprint: str  # Empty until the whole log has been read.
    error: str | None
    id: str
    title: str | None = None
    cwd: str | None = None
    folders: str = ""  # Every working folder that it has had, parted by NUL.
    parent: str | None = None
    origin: Origin = "user"
    created: int = 0
    updated: int = 0
    earliest_document: int = 0
    latest_document: int = 0
    last_seq: int = -1
    next_ordinal: int = 0
    documents: int = 0
    inherited: int = 0
    digest: int = 0
    masks_secrets: int = 1
    # The store sets the rest.
    number: int = 0
    root: bytes = b""
    folder: bytes = b""
    # A *continuation* in memory holds only the documents from `first_ordinal` on. Session `base` has those before.
    base: int = 0
    first_ordinal: int = 0
    shadowed: int = 0
    length: int = 0  # The sum of its terms' weights.
    characters: int = 0
    prompts: int = 0  # A sum of checksums, which runs of one automated job share.
    lineage: int = 0  # The checksum of its first document, which its forks share.


def document_ids(number: int) -> tuple[int, int]:
    """A document's id is its session's number and then its ordinal, so a session is a range of ids."""
    return number << ORDINAL_BITS, ((number + 1) << ORDINAL_BITS) - 1


def ordinal_of(document: int) -> int:
    return document % (1 << ORDINAL_BITS)


SCHEMA = """
CREATE TABLE state (
    generation INTEGER,   -- Rises with each transaction that changes sessions.
    removals INTEGER,     -- Rises when a session's row goes.
    merges INTEGER,       -- Rises when chunks are replaced while no session changes.
    last_number INTEGER,  -- Session numbers are never used twice,
    last_row INTEGER,     -- and nor are rows.
    purging INTEGER       -- Whether removed text may still be in the file's bytes.
);
INSERT INTO state VALUES (0, 0, 0, 0, 0, 0);

CREATE TABLE sessions (
    number INTEGER PRIMARY KEY, generation INTEGER, root BLOB, folder BLOB,
    name BLOB, version INTEGER, fingerprint TEXT, error TEXT,
    id TEXT, title TEXT, cwd TEXT, folders TEXT, parent TEXT, origin TEXT, created INTEGER, updated INTEGER,
    earliest_document INTEGER, latest_document INTEGER, last_seq INTEGER, next_ordinal INTEGER, documents INTEGER,
    inherited INTEGER, digest INTEGER, masks_secrets INTEGER,
    base INTEGER DEFAULT 0, first_ordinal INTEGER DEFAULT 0, shadowed INTEGER DEFAULT 0, length INTEGER DEFAULT 0,
    characters INTEGER DEFAULT 0, prompts INTEGER DEFAULT 0, lineage INTEGER DEFAULT 0
);
CREATE INDEX sessions_by_folder ON sessions (folder);
CREATE INDEX sessions_by_generation ON sessions (generation);
CREATE INDEX sessions_by_activity ON sessions (updated);
CREATE TABLE checkpoints (number INTEGER PRIMARY KEY, checkpoint BLOB);
CREATE TABLE changed_files (number INTEGER, path TEXT, ordinal INTEGER, PRIMARY KEY (number, path)) WITHOUT ROWID;

-- Text is read again from the log at (offset, length, line), and is stored only where that cannot be done.
CREATE TABLE documents (
    id INTEGER PRIMARY KEY, row INTEGER, rows INTEGER, seq INTEGER, time INTEGER, type INTEGER, kind INTEGER,
    surface INTEGER, tool TEXT, checksum INTEGER, offset INTEGER, length INTEGER, line INTEGER
);
CREATE TABLE texts (id INTEGER PRIMARY KEY, text BLOB);
-- Rows of inbox entries that have been used, in the order in which that happened.
CREATE TABLE withdrawals (position INTEGER PRIMARY KEY, row INTEGER);
-- Documents of its base that a continuation has shadowed or withdrawn.
CREATE TABLE amendments (number INTEGER, id INTEGER, is_withdrawn INTEGER, PRIMARY KEY (number, id)) WITHOUT ROWID;

CREATE TABLE shards (
    shard INTEGER PRIMARY KEY AUTOINCREMENT, first_row INTEGER,
    characters INTEGER DEFAULT 0,
    largest_commit INTEGER DEFAULT 0, latest_commit INTEGER DEFAULT 0,  -- In characters.
    commits INTEGER DEFAULT 0,  -- Since its segments were last merged.
    removed INTEGER DEFAULT 0,  -- How many rows have been deleted whose words it may still hold.
    is_merging INTEGER DEFAULT 0
);
-- The first and last of a session's rows in each shard.
CREATE TABLE extents (
    number INTEGER, shard INTEGER, first_row INTEGER, last_row INTEGER, PRIMARY KEY (number, shard)
) WITHOUT ROWID;
-- A run of a shard's rows. A reader loads the records and the words of every chunk, and the postings of a small one.
CREATE TABLE chunks (
    chunk INTEGER PRIMARY KEY AUTOINCREMENT, shard INTEGER, first_row INTEGER, rows INTEGER, terms INTEGER,
    buffered INTEGER,  -- How many postings are in `lists`. NULL if they are in the tables below.
    lists BLOB, records BLOB, words BLOB
);
CREATE INDEX chunks_by_shard ON chunks (shard, first_row, rows, buffered);
-- For a long list, `gaps` is an id in `long_lists`. Within an index, a long value slows every seek and wastes pages.
CREATE TABLE terms (chunk INTEGER, term TEXT, size INTEGER, gaps BLOB, PRIMARY KEY (chunk, term)) WITHOUT ROWID;
CREATE TABLE long_lists (id INTEGER PRIMARY KEY, gaps BLOB);
CREATE VIEW postings AS SELECT chunk, term, size,
    iif(typeof(gaps) = 'blob', gaps, (SELECT gaps FROM long_lists WHERE id = terms.gaps)) AS gaps FROM terms;
CREATE TABLE starts (chunk INTEGER, start TEXT, bitmap BLOB, PRIMARY KEY (chunk, start));
"""


def shard_schema(shard: int) -> str:
    """Text arrives folded, so the cheapest tokenizer will do. A large hash lets a transaction make one segment.

    Without `automerge`, a level's segments are merged at once when there are `crisismerge` of them.
    """
    return f"""
        CREATE VIRTUAL TABLE main.text_{shard}
        USING fts5 (tokens, content = '', contentless_delete = 1, tokenize = "ascii tokenchars '+#'");
        INSERT INTO main.text_{shard} (text_{shard}, rank)
        VALUES ('hashsize', 64 << 20), ('automerge', 0), ('crisismerge', 8), ('deletemerge', 0);
    """
