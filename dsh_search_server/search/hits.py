"""Turns documents and session rows into what a caller sees."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from dsh_search_server.documents.kinds import Kind
from dsh_search_server.logs.layout import display, log_path
from dsh_search_server.model import Highlight, Hit, Session
from dsh_search_server.search.query.words import Analysis
from dsh_search_server.search.reader.catalog import Catalog
from dsh_search_server.search.reader.documents import StoredDocument
from dsh_search_server.storage.schema import SessionRow
from dsh_search_server.text.patterns import Pattern
from dsh_search_server.text.snippets import Excerpt, Highlighter, best_excerpt

SNIPPET_WIDTH = 240


class Shown(NamedTuple):
    """The part of a document that matches best, and the place in it."""

    document: StoredDocument
    kind: Kind
    excerpt: Excerpt


def to_session(catalog: Catalog, row: SessionRow) -> Session:
    log = catalog.readable_log(row.id)
    path = display(log_path(log.folder, log.name)) if log else None
    return Session(
        row.id, row.title, row.cwd, row.created, row.updated, row.parent, row.origin,
        live=not row.folder, persisted=path is not None, path=path,
    )  # fmt: skip


def highlighter_for(query: Analysis, weights: Sequence[float]) -> Highlighter:
    patterns = [
        Pattern([phrase for variant in word.variants for phrase in variant.phrases], weight)
        for word, weight in zip(query.words, weights, strict=True)
        if not word.is_hint
    ]
    return Highlighter(patterns, Pattern(query.whole.phrases[:1]) if query.whole else None)


def show(document: StoredDocument, highlighter: Highlighter, kinds: Collection[Kind]) -> Shown:
    """An answer wins a tie with its reasoning."""
    parts = [(kind, text) for kind, text in document.parts if kind in kinds] or document.parts
    shown = (Shown(document, kind, best_excerpt(text, highlighter, SNIPPET_WIDTH)) for kind, text in parts)
    return max(shown, key=lambda part: part.excerpt.quality)


def to_hit(shown: Shown) -> Hit:
    document, (snippet, spans) = shown.document, shown.excerpt.line()
    return Hit(
        document.session.id, document.seq, document.time, document.type, shown.kind, document.surface,
        snippet, [Highlight(*span) for span in spans], tool=document.tool,
    )  # fmt: skip
