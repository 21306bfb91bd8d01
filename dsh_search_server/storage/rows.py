"""Turns changes to a transcript into rows that are ready to write. It writes nothing itself."""

import zlib
from typing import Any, NamedTuple

import msgspec
import zstandard

from dsh_search_server.documents.extraction import DOCUMENT_TYPES, INBOX, Content, parts_of
from dsh_search_server.documents.surface import Shadow
from dsh_search_server.documents.transcript import Changes, Document, Transcript
from dsh_search_server.logs.layout import Source
from dsh_search_server.storage.postings import PostingLists
from dsh_search_server.storage.schema import CURRENT, KINDS, LOG_ONLY, Label, SessionRow
from dsh_search_server.storage.terms import invert
from dsh_search_server.storage.weights import OCCURRENCE_OF_LABEL
from dsh_search_server.text.tokens import tokens

_BATCH_CHARACTERS, _BATCH_DOCUMENTS = 1 << 20, 1 << 12
_TYPE_CODES = {name: code for code, name in enumerate(DOCUMENT_TYPES)}
_PROMPT_COMPARED = 1 << 16
_NOWHERE = (None, None, None)


class StoredText(NamedTuple):
    content: Content
    arguments: dict[str, Any] | None


class Totals(NamedTuple):
    """The sums that a batch adds to its session's row. Inbox entries come and go, so they add nothing."""

    length: int
    characters: int
    prompts: int
    lineage: int


class Rows(NamedTuple):
    """Changes to one session's documents. Rows are counted from the first of the batch."""

    withdrawn: list[int]
    documents: list[tuple[Any, ...]]  # Each starts with its ordinal and its row.
    texts: list[tuple[int, bytes]]
    records: list[tuple[int, int]]  # Each row's ordinal and label.
    tokens: list[bytes]
    postings: list[PostingLists]
    shadows: list[Shadow]
    copies: list[tuple[int, int]]
    files: dict[str, int]
    characters: int
    totals: Totals


class Batch(NamedTuple):
    summary: SessionRow
    rows: Rows
    restarts: bool  # All that the index holds of the session is out of date.
    checkpoint: bytes | None = None
    is_last: bool = True


def summarize(transcript: Transcript, source: Source, fingerprint: str) -> SessionRow:
    header, created = transcript.header, int(transcript.header.created_at)
    return SessionRow(
        source.name, source.version, fingerprint, None, header.id, transcript.title, header.cwd,
        "\0".join(transcript.folders), header.parent_session, transcript.origin, created,
        created if transcript.last_time is None else transcript.last_time,
        transcript.earliest_document, transcript.latest_document,
        transcript.last_seq, transcript.next_ordinal, transcript.documents, transcript.inherited,
        transcript.digest, int(transcript.masks_secrets),
    )  # fmt: skip


def fills_a_batch(changes: Changes) -> bool:
    return changes.characters > _BATCH_CHARACTERS or len(changes.added) > _BATCH_DOCUMENTS


def to_rows(changes: Changes) -> Rows:
    documents, texts, records, streams, is_lasting = [], [], list[tuple[int, int]](), [], []
    characters = prompts = lineage = 0
    for document in changes.added.values():
        ordinal, row, parts = document.ordinal, len(records), parts_of(document.content)
        for kind, text in parts:
            records.append((ordinal, Label(kind, document.is_echo, len(text).bit_length()).pack()))
            streams.append(tokens(text))
            is_lasting.append(document.type != INBOX)
        documents.append((ordinal, row, len(parts), *_columns(document)))
        if document.location is None:
            stored = msgspec.msgpack.encode(StoredText(document.content, document.arguments))
            texts.append((ordinal, zstandard.compress(stored, 1)))
        if document.type == INBOX:
            continue
        characters += sum(len(text) for _, text in parts)
        lineage = lineage or document.checksum
        if document.content.kind == "prompt":  # An automated job's prompt often differs only in a date or a number.
            prompts += zlib.crc32(b" ".join(streams[row][:_PROMPT_COMPARED].translate(None, b"0123456789").split()))
    postings, length = _postings(streams, [label for _, label in records], is_lasting)
    return Rows(
        changes.withdrawn, documents, texts, records, streams, postings,
        changes.shadows, changes.copies, changes.files, changes.characters,
        Totals(length, characters, prompts, lineage),
    )  # fmt: skip


def _postings(streams: list[bytes], labels: list[int], is_lasting: list[bool]) -> tuple[list[PostingLists], int]:
    """Also return the sum of the weights of all terms in the lasting rows."""
    weights = OCCURRENCE_OF_LABEL.take(labels)
    pieces = list(invert(streams, is_counted=weights > 0))
    return [lists for lists, _ in pieces], sum(int(terms @ (weights * is_lasting)) for _, terms in pieces)


def _columns(document: Document) -> tuple[object, ...]:
    codes = _TYPE_CODES[document.type], KINDS.index(document.content.kind), CURRENT if document.on_surface else LOG_ONLY
    return document.seq, document.time, *codes, document.tool, document.checksum, *(document.location or _NOWHERE)
