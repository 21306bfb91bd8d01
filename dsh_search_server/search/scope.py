"""The sessions that a request looks at."""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from operator import or_
from typing import TypeVar, cast

from dsh_search_server.index.schema import SessionRow
from dsh_search_server.model import Range, SessionFilter
from dsh_search_server.search.catalog import Catalog, recency
from dsh_search_server.search.database import Database, schema_of
from dsh_search_server.search.stretches import Stretch, all_but, covering

_FIRST_WINDOW = 48
_WINDOW_GROWTH = 6

T = TypeVar("T")


class Scope:
    def __init__(
        self,
        db: Database,
        catalog: Catalog,
        recent: Sequence[SessionRow],
        by_number: Mapping[int, SessionRow] | None = None,
        within: "Scope | None" = None,
    ) -> None:
        self.recent = recent
        self.by_number = {row.number: row for row in recent} if by_number is None else by_number
        self._db, self._catalog, self._within = db, catalog, within
        self._stretches: dict[bool, list[Stretch]] = {}
        self._memos: dict[object, object] = {}
        self._windows: dict[tuple[bool, int], Scope] = {}

    def __len__(self) -> int:
        return len(self.recent)

    def inherited(self, row: SessionRow) -> int:
        """Return how many of a fork's first ordinals to pass over, since its parent will answer for them."""
        parent = self._catalog.by_id.get(row.parent) if row.inherited and row.parent else None
        return row.inherited if parent and parent is not row and parent.number in self.by_number else 0

    @property
    def has_windows(self) -> bool:
        return len(self) > _FIRST_WINDOW

    @cached_property
    def stock(self) -> int:
        return reduce(or_, {row.stock for row in self.recent}, 0)

    def windows(self, oldest_first: bool = False) -> Iterator[tuple["Scope", float]]:
        """Split into ever larger runs by activity. Each comes with a time that no later run's documents pass."""
        if not self.has_windows and not oldest_first:
            yield self, -math.inf
            return
        rows = self._oldest_first if oldest_first else self.recent
        start, size = 0, _FIRST_WINDOW
        while start < len(rows):
            if (oldest_first, start) not in self._windows:
                run = rows[start : start + size]
                # For most of the scope, stretches of its own would cost more to find than they save.
                within = self if 2 * len(run) > len(self) else None
                self._windows[oldest_first, start] = Scope(self._db, self._catalog, run, within=within)
            window, start, size = self._windows[oldest_first, start], start + size, size * _WINDOW_GROWTH
            yield window, rows[start].updated + self._catalog.clock_skew if start < len(rows) else -math.inf

    @cached_property
    def _oldest_first(self) -> list[SessionRow]:
        return sorted(self.recent, key=lambda row: row.updated)

    def stretches(self, in_one_piece: bool) -> list[Stretch]:
        if self._within:
            return self._within.stretches(in_one_piece)
        if in_one_piece not in self._stretches:
            rows, numbers = self._catalog.rows, self.by_number
            if 2 * len(self) > len(rows):
                others = rows.keys() - numbers.keys() if len(rows) > len(self) else set()
                schemas = sorted({schema_of(min(numbers)), schema_of(max(numbers))})
                stretches = [all_but(self._db, schema, others) for schema in schemas]
                self._stretches = {False: stretches, True: stretches}
            else:
                self._stretches[in_one_piece] = covering(self._db, numbers, in_one_piece)
        return self._stretches[in_one_piece]

    def memo(self, make: Callable[..., T], *arguments: object) -> T:
        """Keep one thing of each kind for as long as the scope stands, which is until any session changes."""
        return cast(T, self._memos.get(make) or self._memos.setdefault(make, make(*arguments)))


def filtered(db: Database, catalog: Catalog, wanted: SessionFilter, times: Range | None) -> Scope:
    """`times` is the event filter's, and leaves out sessions that could not pass it."""
    rows: Sequence[SessionRow] = catalog.recent
    if wanted.ids is not None:
        rows = sorted(filter(None, map(catalog.by_id.get, set(wanted.ids))), key=recency)
    for passes in _tests(catalog, wanted):
        rows = list(filter(passes, rows))
    if times:
        since, until = times.bounds
        rows = [row for row in rows if row.earliest_document <= until and row.latest_document >= since]
    is_everything = len(rows) == len(catalog.recent)
    return Scope(db, catalog, catalog.recent, catalog.visible) if is_everything else Scope(db, catalog, rows)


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
        yield lambda row: (live and not row.folder) or (persisted and bool(catalog.readable_log(row.id)))
    if wanted.created_at:
        born, last_born = wanted.created_at.bounds
        yield lambda row: born <= row.created <= last_born
    if wanted.updated_at:
        since, until = wanted.updated_at.bounds
        yield lambda row: since <= row.updated <= until


def _folder(path: str | None) -> str | None:
    """End a folder's name in one slash, so that comparisons take whole components, from any system."""
    return None if path is None else os.path.expanduser(path).replace("\\", "/").rstrip("/") + "/"
