"""Applies a session filter."""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from dsh_search_server.model import Range, SessionFilter
from dsh_search_server.search.filters import folders
from dsh_search_server.search.reader.database import Mask
from dsh_search_server.search.reader.documents import id_ranges
from dsh_search_server.search.reader.reader import IndexReader
from dsh_search_server.search.reader.sessions import Sessions


def passing_sessions(reader: IndexReader, wanted: SessionFilter) -> Mask:
    sessions = reader.sessions
    passing = sessions.visible.copy()
    for mask in _masks(reader, wanted):
        passing &= mask
    if wanted.active_at:
        passing = _active(reader, passing, wanted.active_at)
    return passing


def _masks(reader: IndexReader, wanted: SessionFilter) -> Iterator[Mask]:
    sessions = reader.sessions
    if wanted.ids is not None:
        yield sessions.mask([sessions.slots.get(session_id, 0) for session_id in wanted.ids])
    if wanted.exclude_ids:
        yield ~sessions.mask([sessions.slots.get(session_id, 0) for session_id in wanted.exclude_ids])
    if wanted.cwd is not None:
        exact = {folders.comparable(cwd) for cwd in wanted.cwd if cwd is not None}
        found = _in_folders(sessions, lambda folder: folders.comparable(folder) in exact)
        yield found | ~_in_folders(sessions, bool) if None in wanted.cwd else found
    if wanted.cwd_under is not None:
        top = folders.comparable(wanted.cwd_under)
        yield _in_folders(sessions, lambda folder: folders.comparable(folder).startswith(top))
    if wanted.project is not None:
        yield _in_folders(sessions, folders.in_any_project(wanted.project))
    if wanted.changed_file is not None:
        yield _having_changed(reader, wanted.changed_file)
    for column, times in (("created", wanted.created_at), ("updated", wanted.updated_at)):
        if times:
            yield _within(sessions, column, times)
    if wanted.parent is not None:
        yield sessions.having("parent", wanted.parent)
    if wanted.origin is not None:
        yield sessions.having("origin", wanted.origin)
    if wanted.availability is not None:
        yield _available(reader, wanted.availability)


def _available(reader: IndexReader, wanted: Collection[str]) -> Mask:
    """A session that is not live is here for its log."""
    sessions = reader.sessions
    is_live = sessions.having("root", [b""])
    passing = is_live & ("live" in wanted)
    if "persisted" in wanted:
        logged = [slot for slot in np.flatnonzero(is_live).tolist() if reader.catalog.readable_log(sessions[slot].id)]
        passing |= ~is_live | sessions.mask(logged)
    return passing


def _within(sessions: Sessions, column: str, times: Range) -> Mask:
    since, until = times.bounds
    return (since <= sessions.columns[column]) & (sessions.columns[column] <= until)


def _in_folders(sessions: Sessions, passes: Callable[[str], bool]) -> Mask:
    return sessions.mask([slot for folder, slots in sessions.by_folder.items() if passes(folder) for slot in slots])


def _having_changed(reader: IndexReader, path: str) -> Mask:
    """A write that a fork inherited counts only if the session that made it is gone."""
    is_it, sessions, found = folders.is_file(path), reader.sessions, []
    # LIKE only narrows the rows down, so a `%` or `_` in the name does no harm.
    ending = "".join(c if c.isascii() else "%" for c in folders.last_component(path)[-200:])
    for schema in reader.catalog.generations:
        select = f"SELECT number, path, ordinal FROM {schema}.changed_files WHERE path LIKE '%' || ?"
        for number, changed, ordinal in reader.db.rows(select, (ending,)):
            if (slot := int(sessions.slot_of_number[number])) and is_it(changed):
                found.append((slot, sessions[slot].lineage, ordinal < sessions[slot].inherited))
    made = {lineage for _, lineage, is_inherited in found if not is_inherited}
    return sessions.mask([slot for slot, lineage, is_inherited in found if not (is_inherited and lineage in made)])


def _active(reader: IndexReader, among: Mask, times: Range) -> Mask:
    sessions, (since, until) = reader.sessions, times.bounds
    active = among & _within(sessions, "updated", times)
    overlaps = (sessions.columns["earliest_document"] <= until) & (sessions.columns["latest_document"] >= since)
    active |= among & (_within(sessions, "earliest_document", times) | _within(sessions, "latest_document", times))
    select = "SELECT 1 FROM {}.documents WHERE id BETWEEN ? AND ? AND time BETWEEN ? AND ? LIMIT 1"
    for slot in np.flatnonzero(among & overlaps & ~active).tolist():
        found = (
            reader.db.rows(select.format(schema), (*ids, since, until)) for schema, *ids in id_ranges(sessions[slot])
        )
        active[slot] = any(found)
    return active
