"""The sessions that a request looks at, and the ranges of rowids in which their documents lie."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from dsh_search_server.documents.transcript import ORDINAL_BITS
from dsh_search_server.index.schema import SessionRow, document_ids
from dsh_search_server.index.store import integers
from dsh_search_server.model import SessionFilter
from dsh_search_server.search.catalog import Catalog, recency
from dsh_search_server.search.database import DISK, MEMORY, schema_of

_FIRST_WINDOW = 48
_WINDOW_GROWTH = 6
_ALL_SESSIONS = 1 << 36


class Stretch(NamedTuple):
    """A range of rowids in one database, and SQL that keeps only the wanted sessions within it."""

    schema: str
    condition: str
    values: tuple[Any, ...]


def _stretch(schema: str, first: int, last: int, test: str = "", numbers: Collection[int] = ()) -> Stretch:
    condition, values = "f.rowid BETWEEN ? AND ?", document_ids(first, last)
    if not numbers:
        return Stretch(schema, condition, values)
    return Stretch(schema, f"{condition} AND f.rowid >> {ORDINAL_BITS} {test} carray(?)", (*values, integers(numbers)))


class Scope:
    def __init__(
        self,
        catalog: Catalog,
        recent: Sequence[SessionRow],
        by_number: Mapping[int, SessionRow] | None = None,
    ) -> None:
        self.recent = recent
        self.by_number = {row.number: row for row in recent} if by_number is None else by_number
        self._catalog = catalog
        self._windows: dict[tuple[bool, int], Scope] = {}

    def __len__(self) -> int:
        return len(self.recent)

    def inherited(self, row: SessionRow) -> int:
        """Return how many of a fork's first ordinals to pass over, since its parent will answer for them."""
        parent = self._catalog.by_id.get(row.parent) if row.inherited and row.parent else None
        return row.inherited if parent and parent is not row and parent.number in self.by_number else 0

    def windows(self, oldest_first: bool = False) -> Iterator[tuple["Scope", float]]:
        """Split into ever larger runs by activity. Each comes with a time that no later run's documents pass."""
        rows = self.recent if not oldest_first else self.oldest
        start, size = 0, _FIRST_WINDOW
        while start < len(rows):
            key = oldest_first, start
            if key not in self._windows:
                self._windows[key] = Scope(self._catalog, rows[start : start + size])
            start, size = start + size, size * _WINDOW_GROWTH
            horizon = rows[start].updated + self._catalog.clock_skew if start < len(rows) else float("-inf")
            yield self._windows[key], horizon

    @cached_property
    def oldest(self) -> list[SessionRow]:
        return sorted(self.recent, key=lambda row: row.updated)

    @cached_property
    def stretches(self) -> list[Stretch]:
        """Cover the sessions in few ranges, since FTS5 can seek to a range but must scan for a list."""
        catalog = self._catalog
        if self.by_number is catalog.visible:
            hidden = catalog.rows.keys() - catalog.visible.keys() if len(catalog.rows) > len(self) else ()
            everything = {MEMORY: (-_ALL_SESSIONS, -1), DISK: (1, _ALL_SESSIONS)}
            in_use = {schema_of(pick(self.by_number)) for pick in (min, max) if self.by_number}
            if len(hidden) < len(self):
                return [
                    _stretch(schema, *everything[schema], "NOT IN", [n for n in hidden if schema_of(n) == schema])
                    for schema in sorted(in_use)
                ]
        numbers, widest_gap = sorted(self.by_number), max(64, len(catalog.rows) // 8)
        breaks = [i for i, (a, b) in enumerate(pairwise(numbers), 1) if b - a > widest_gap or a < 0 < b]
        runs = [numbers[start:end] for start, end in pairwise([0, *breaks, len(numbers)]) if start < end]
        return [
            _stretch(schema_of(run[0]), run[0], run[-1], "IN", run if run[-1] - run[0] >= len(run) else ())
            for run in runs
        ]


def filtered(catalog: Catalog, wanted: SessionFilter) -> Scope:
    rows: Sequence[SessionRow] = catalog.recent
    if wanted.ids is not None:
        rows = sorted(filter(None, map(catalog.by_id.get, set(wanted.ids))), key=recency)
    for passes in _tests(catalog, wanted):
        rows = list(filter(passes, rows))
    is_everything = len(rows) == len(catalog.recent)
    return Scope(catalog, catalog.recent, catalog.visible) if is_everything else Scope(catalog, rows)


def is_persisted(catalog: Catalog, row: SessionRow) -> bool:
    log = catalog.logs.get(row.id)
    return bool(log and not log.error)


def _tests(catalog: Catalog, wanted: SessionFilter) -> Iterator[Callable[[SessionRow], bool]]:
    if wanted.cwd is not None:
        folders = {_folder(cwd) for cwd in wanted.cwd}
        cwds = {cwd for cwd in {row.cwd for row in catalog.recent} if _folder(cwd) in folders}
        yield lambda row: row.cwd in cwds
    if wanted.cwd_under is not None:
        top = _folder(wanted.cwd_under) or ""
        under = {cwd for cwd in {row.cwd for row in catalog.recent} if (_folder(cwd) or "").startswith(top)}
        yield lambda row: row.cwd in under and row.cwd is not None
    if excluded := set(wanted.exclude_ids or ()):
        yield lambda row: row.id not in excluded
    if wanted.parent is not None:
        parents = set(wanted.parent)
        yield lambda row: row.parent in parents
    if wanted.origin is not None:
        origins = set(wanted.origin)
        yield lambda row: row.origin in origins
    if wanted.availability is not None:
        live, persisted = "live" in wanted.availability, "persisted" in wanted.availability
        yield lambda row: (live and not row.folder) or (persisted and is_persisted(catalog, row))
    if wanted.created_at:
        born, last_born = wanted.created_at.bounds
        yield lambda row: born <= row.created <= last_born
    if wanted.updated_at:
        since, until = wanted.updated_at.bounds
        yield lambda row: since <= row.updated <= until


def _folder(path: str | None) -> str | None:
    """End a folder's name in one slash, so that comparisons take whole components, from any system."""
    return None if path is None else os.path.expanduser(path).replace("\\", "/").rstrip("/") + "/"
