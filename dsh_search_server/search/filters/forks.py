"""Finds the events that forks repeat. A copy is told by its time and text, since a fork need not name its source."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from dsh_search_server.search.reader.database import Integers, Mask, concatenate
from dsh_search_server.search.reader.documents import id_ranges
from dsh_search_server.search.reader.reader import IndexReader
from dsh_search_server.search.reader.rows import signed
from dsh_search_server.storage.schema import SessionRow


class _Events(NamedTuple):
    """A session's rows, with the checksums of their documents."""

    rows: Integers
    checksums: Integers
    is_inherited: Mask


class Forks:
    def __init__(self, reader: IndexReader) -> None:
        self._reader = reader
        self._repeats: dict[tuple[SessionRow, ...], Integers] = {}

    def repeated_rows(self, among: Mask) -> Integers:
        """Return the inherited rows that another of these sessions can show."""
        sessions = self._reader.sessions
        lineages = [sessions[slot].lineage for slot in sessions.forks if among[slot]]
        families: dict[int, list[SessionRow]] = defaultdict(list)
        for slot in np.flatnonzero(among & np.isin(sessions.columns["lineage"], lineages)).tolist() if lineages else ():
            families[sessions[slot].lineage].append(sessions[slot])
        known, wanted = self._repeats, [tuple(family) for family in families.values() if len(family) > 1]
        self._repeats = {family: known[family] if family in known else self._find(family) for family in wanted}
        return concatenate(list(self._repeats.values()))

    def _find(self, family: tuple[SessionRow, ...]) -> Integers:
        """An event is shown where it happened, or else in the oldest session that inherited it."""
        members = [self._events(session) for session in sorted(family, key=lambda row: (row.created, row.id))]
        shown = {checksum for events in members for checksum in events.checksums[~events.is_inherited].tolist()}
        repeats = []
        for rows, checksums, is_inherited in members:
            inherited = checksums[is_inherited].tolist()
            repeats.append(rows[is_inherited][[checksum in shown for checksum in inherited]])
            shown.update(inherited)
        return concatenate(repeats)

    def _events(self, session: SessionRow) -> _Events:
        second = "iif(rows > 1, ',' || (row + 1) || ',' || checksum, '')"
        select = f"SELECT group_concat(row || ',' || checksum || {second}) FROM {{}}.documents WHERE id BETWEEN ? AND ?"
        found = [(schema, self._reader.db.integers(select.format(schema), ids)) for schema, *ids in id_ranges(session)]
        rows = concatenate([signed(schema, pairs[::2]) for schema, pairs in found])
        checksums = concatenate([pairs[1::2] for _, pairs in found])
        is_there = self._reader.rows.number[rows] != 0  # A continuation may have withdrawn it.
        rows, checksums = rows[is_there], checksums[is_there]
        return _Events(rows, checksums, self._reader.rows.ordinal[rows] < session.inherited)
