"""Turns logs and live events into rows that are ready to write. Nothing here touches SQLite."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import zstandard

from dsh_search_server.documents.extraction import DOCUMENT_TYPES
from dsh_search_server.documents.kinds import Kind
from dsh_search_server.documents.surface import Shadow
from dsh_search_server.documents.transcript import Changes, Transcript
from dsh_search_server.index.schema import CURRENT, KINDS, LOG_ONLY, SHELVES_OF, VOICE_OF, SessionRow, label
from dsh_search_server.logs.frames import LogError
from dsh_search_server.logs.layout import Source, id_from_folder
from dsh_search_server.logs.reader import Bookmark, Location, LogReader
from dsh_search_server.text.tokens import tokens

BATCH_CHARACTERS = 1 << 20
_TYPE_CODES = {name: code for code, name in enumerate(DOCUMENT_TYPES)}
_KIND_CODES = {name: code for code, name in enumerate(KINDS)}
_NOWHERE = (None, None, None)


class Rows(NamedTuple):
    """Changes to one session's documents. Each row starts with the document's ordinal."""

    withdrawn: list[int]
    documents: list[tuple[object, ...]]
    texts: list[tuple[int, bytes]]
    shelves: dict[int, list[tuple[Any, ...]]]
    shadows: list[Shadow]
    copies: list[tuple[int, int]]
    characters: int
    stock: set[tuple[int, Kind]]


class Batch(NamedTuple):
    summary: SessionRow
    rows: Rows
    restarts: bool  # All that the index holds of the session is out of date.
    checkpoint: bytes | None = None
    is_last: bool = True


class Reading(NamedTuple):
    """A log to read, and where the index has it up to."""

    source: Source
    checkpoint: bytes | None


def summarize(transcript: Transcript, source: Source, fingerprint: str) -> SessionRow:
    header, created = transcript.header, int(transcript.header.created_at)
    return SessionRow(
        source.name, source.version, fingerprint, None, header.id, transcript.title, header.cwd,
        header.parent_session, transcript.origin, created,
        created if transcript.last_time is None else transcript.last_time,
        transcript.earliest_document, transcript.latest_document,
        transcript.last_seq, transcript.documents, transcript.inherited,
        transcript.digest,
    )  # fmt: skip


def to_rows(changes: Changes) -> Rows:
    rows = Rows(changes.withdrawn, [], [], {}, changes.shadows, changes.copies, changes.characters, set())
    for (
        ordinal,
        seq,
        time,
        event_type,
        content,
        on_surface,
        tool,
        is_echo,
        location,
    ) in changes.added.values():
        kind, text, reasoning = content
        length = len(text) + len(reasoning)
        for shelf in SHELVES_OF["echo" if is_echo else VOICE_OF[kind]]:
            if length <= shelf.longest:
                break
        words = tokens(text) if kind == "answer" else b"%b %b" % (tokens(text), label(tool or kind).encode())
        columns = (words, reasoning and tokens(reasoning)) if shelf.voice == "said" else (words,)
        rows.shelves.setdefault(shelf.number, []).append((ordinal, *columns))
        rows.stock.add((shelf.number, kind))
        codes = _TYPE_CODES[event_type], _KIND_CODES[kind], CURRENT if on_surface else LOG_ONLY
        rows.documents.append((ordinal, seq, time, *codes, tool, shelf.number, *(location or _NOWHERE)))
        if location is None:
            rows.texts.append((ordinal, zstandard.compress(msgspec.msgpack.encode(content), 1)))
    return rows


def read_logs(readings: Iterable[Reading]) -> Generator[Batch, None, None]:
    """Yield the batches of each log in turn. A log that fails ends with a batch that says why."""
    for reading in readings:
        yield from _LogBatches(reading)


class _LogBatches:
    def __init__(self, reading: Reading) -> None:
        self._source, self._checkpoint = reading
        self._transcript: Transcript | None = None

    def __iter__(self) -> Iterator[Batch]:
        try:
            with LogReader(self._source) as reader:
                yield from self._read(reader)
        except LogError as error:
            yield self._failure(str(error), self._source.fingerprint)
        except OSError as error:  # It may pass, so no fingerprint stops the next try.
            yield self._failure(f"cannot read the log: {error.strerror}", "")
        except MemoryError:
            yield self._failure("there is not enough memory to read the log", self._source.fingerprint)

    def _read(self, reader: LogReader) -> Iterator[Batch]:
        with suppress(ValueError, TypeError):  # Without a sound checkpoint, the log is read from its start.
            bookmark, saved = msgspec.msgpack.decode(self._checkpoint or b"", type=tuple[Bookmark, Transcript])
            self._transcript = saved if reader.resume(bookmark) else None
        transcript, changes = self._transcript, Changes()
        restarts = transcript is None
        for span, events in reader.spans():
            if transcript is None:
                assert reader.header
                transcript = self._transcript = Transcript(reader.header)
            length, is_located = span.end - span.start, span.is_cheap_to_reread
            for line, event in events:
                transcript.add(event, changes, Location(span.start, length, line) if is_located else None)
            if changes.characters > BATCH_CHARACTERS:
                checkpoint = msgspec.msgpack.encode((reader.bookmark(), transcript)) if span.closes else None
                yield Batch(summarize(transcript, self._source, ""), to_rows(changes), restarts, checkpoint, False)
                changes, restarts = Changes(), False
        assert transcript
        checkpoint = msgspec.msgpack.encode((reader.bookmark(), transcript))
        yield Batch(summarize(transcript, self._source, reader.fingerprint), to_rows(changes), restarts, checkpoint)

    def _failure(self, reason: str, fingerprint: str) -> Batch:
        source = self._source
        session_id = self._transcript.header.id if self._transcript else id_from_folder(source.folder)
        return Batch(SessionRow(source.name, source.version, fingerprint, reason, session_id), to_rows(Changes()), True)
