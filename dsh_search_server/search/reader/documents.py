"""Fetches documents with their text, which is nearly always read again from the log."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import zstandard

from dsh_search_server.documents.cleaning import clean, tool_arguments
from dsh_search_server.documents.extraction import DOCUMENT_TYPES, Content, extract, parts_of
from dsh_search_server.documents.kinds import Kind, Surface
from dsh_search_server.documents.transcript import ORDINAL_BITS, checksum
from dsh_search_server.logs.frames import LogError
from dsh_search_server.logs.reader import Location, read_again
from dsh_search_server.logs.records import LogEvent
from dsh_search_server.search import tuning
from dsh_search_server.search.reader.cache import Cache
from dsh_search_server.search.reader.catalog import Catalog
from dsh_search_server.search.reader.database import Database, schema_of
from dsh_search_server.storage.damage import Damage
from dsh_search_server.storage.rows import StoredText
from dsh_search_server.storage.schema import SHADOWED, SURFACES, SessionRow, document_ids
from dsh_search_server.storage.store import DISK, MEMORY, integers
from dsh_search_server.text.snippets import Text

# A text is kept with its folding, twice over, and perhaps at four bytes a character.
_BYTES_A_CHARACTER = 6
_FIRST_TIES = 32
_BYTES_OF_MATCHES = 12_000


class Outdated(Exception):
    """Some sessions' logs are no longer as the index has them."""

    def __init__(self, rows: Iterable[SessionRow], misread: bool = False) -> None:
        self.rows = list(rows)
        self.misread = misread  # Whatever the fingerprint says, an event is not as it was.


class StoredDocument(NamedTuple):
    id: int
    row: int
    session: SessionRow
    seq: int
    time: int
    type: str
    surface: Surface
    tool: str | None
    content: Content
    parts: list[tuple[Kind, Text]]


class IdRange(NamedTuple):
    """A range of ids in one table of documents."""

    schema: str
    first: int
    last: int


def id_ranges(session: SessionRow) -> list[IdRange]:
    own = IdRange(schema_of(session.number), *document_ids(session.number))
    if not session.base:
        return [own]
    first, _ = document_ids(session.base)
    return [IdRange(DISK, first, first + session.first_ordinal - 1), own]


def _size_of(document: StoredDocument) -> int:
    return sum(_BYTES_OF_MATCHES + _BYTES_A_CHARACTER * len(part.text) for _, part in document.parts)


class Documents:
    def __init__(self, db: Database, catalog: Catalog) -> None:
        self._db, self._catalog, self._decompressor = db, catalog, zstandard.ZstdDecompressor()
        self._known: Cache[StoredDocument] = Cache(tuning.TEXT_CACHE_BYTES, _size_of)
        # Documents in the file that continuations have amended.
        self.shadowed: set[int] = set()
        self.withdrawn: set[int] = set()

    @cached_property
    def tools(self) -> set[str]:
        """The tools that had been used when this was first asked."""
        select = "SELECT DISTINCT tool FROM {}.documents WHERE tool NOT NULL"
        return {tool for schema in self._catalog.generations for (tool,) in self._db.rows(select.format(schema))}

    def load_amendments(self) -> None:
        found = self._db.rows(f"SELECT id, is_withdrawn FROM {MEMORY}.amendments")
        self.shadowed = {document for document, is_withdrawn in found if not is_withdrawn}
        self.withdrawn = {document for document, is_withdrawn in found if is_withdrawn}

    def newest_first(self, ids: list[int]) -> Iterator[int]:
        """Order some documents of one session by time, and then by seq."""
        if len(ids) == 1:
            yield ids[0]
            return
        select = "SELECT -time, seq, id FROM {}.documents WHERE id IN carray(?) ORDER BY time DESC, seq LIMIT ?"
        schemas, given, limit = {schema_of(min(ids)), schema_of(max(ids))}, 0, _FIRST_TIES
        while given < len(ids):  # In a huge session thousands can tie, and a page needs few of them.
            found = [row for schema in schemas for row in self._db.rows(select.format(schema), (integers(ids), limit))]
            if len(found) < min(limit, len(ids)):
                raise Damage("a document's row is missing")
            yield from (document for _, _, document in sorted(found)[given:limit])
            given, limit = limit, 8 * limit

    def get(self, session: SessionRow, document: int) -> StoredDocument:
        """Whatever changes a document also changes its session's row."""
        found = self._known.get(document, lambda: self._read(session, document))
        return found if found.session is session else self._known.put(document, self._read(session, document, found))

    def arguments(self, document: StoredDocument) -> dict[str, Any] | None:
        """Return a tool call's arguments as they ran."""
        select = f"SELECT offset, length, line FROM {schema_of(document.id)}.documents WHERE id = ?"
        [location] = self._db.rows(select, (document.id,))
        if location[0] is None:
            return self._stored(document.id).arguments
        return tool_arguments(self._event(document.id, Location(*location)), bool(document.session.masks_secrets))

    def _read(self, session: SessionRow, document: int, before: StoredDocument | None = None) -> StoredDocument:
        columns = "row, seq, time, type, surface, tool, checksum, offset, length, line"
        found = self._db.rows(f"SELECT {columns} FROM {schema_of(document)}.documents WHERE id = ?", (document,))
        try:
            [(row, seq, time, event_type, surface, tool, expected, *location)] = found
            if before and before.row == row:
                content, parts = before.content, before.parts
            else:
                if location[0] is None:
                    content = self._stored(document).content
                else:
                    content = self._logged(document, Location(*location), seq, time, expected)
                parts = [(kind, Text(text)) for kind, text in parts_of(content)]
            surface = SURFACES[SHADOWED if session.base and document in self.shadowed else surface]
            event = seq, time, DOCUMENT_TYPES[event_type], surface, tool
            return StoredDocument(document, row, session, *event, content, parts)
        except (ValueError, TypeError, IndexError, zstandard.ZstdError) as error:
            raise Damage("a document's row is missing or garbled") from error

    def _stored(self, document: int) -> StoredText:
        [(text,)] = self._db.rows(f"SELECT text FROM {schema_of(document)}.texts WHERE id = ?", (document,))
        return msgspec.msgpack.decode(self._decompressor.decompress(text), type=StoredText)

    def _logged(self, document: int, location: Location, seq: int, time: int, expected: int) -> Content:
        event, log = self._event(document, location), self._catalog.rows[document >> ORDINAL_BITS]
        if event.seq == seq and (content := extract(event)):
            # Most texts need no cleaning, and their checksum shows that sooner than trying would.
            if checksum(time, content) == expected:
                return content
            if checksum(time, content := clean(content, bool(log.masks_secrets))) == expected:
                return content
        raise Outdated([log], misread=True)

    def _event(self, document: int, location: Location) -> LogEvent:
        log = self._catalog.rows[document >> ORDINAL_BITS]
        try:
            return read_again(log.folder, log.name, location, self._decompressor)
        except LogError:
            raise Outdated([log], misread=True) from None
