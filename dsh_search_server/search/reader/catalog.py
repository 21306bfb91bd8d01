"""This connection's view of the sessions: of all rows with one id, the one that counts."""

import re
from collections.abc import Collection, Iterator

from dsh_search_server.search.reader.database import Database
from dsh_search_server.storage.damage import checked
from dsh_search_server.storage.schema import SessionRow
from dsh_search_server.storage.store import DISK, MEMORY

_COLUMNS = ", ".join(SessionRow._fields)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def uuid_in(session_id: str) -> str:
    return uuid[0] if (uuid := _UUID.search(session_id)) else ""


def _state(db: Database, schema: str) -> tuple[int, int, int]:
    return checked(db.rows(f"SELECT generation, removals, merges FROM {schema}.state"), tuple[tuple[int, int, int]])[0]


def _precedence(row: SessionRow) -> tuple[int, int, bool, bytes]:
    return -row.version, -row.updated if not row.error else 2**63, bool(row.error), row.folder


class Catalog:
    """Follows the `sessions` tables by their generations, so that one append costs one row's work."""

    def __init__(self) -> None:
        self.version = 0
        self.by_id: dict[str, SessionRow] = {}  # Only these rows' documents may be found.
        self.logs: dict[str, SessionRow] = {}  # The log that counts, even if unreadable or shadowed.
        self.unreadable: dict[int, SessionRow] = {}
        self.rows: dict[int, SessionRow] = {}
        self.changed: set[str] = set()  # The ids whose rows have changed since the reader last took these.
        self.generations: dict[str, int] = {}  # For each database that has tables. It rises with every change.
        self.rivals: dict[str, list[SessionRow]] = {}  # Every mounted log of an id, and its live session.
        self._seen: dict[str, tuple[int, int, int]] = {}
        self._id_text: str | None = None
        self._view: object = None
        self._roots: Collection[bytes] = ()
        self._masked: frozenset[bytes] = frozenset()

    def sync(self, db: Database, roots: frozenset[bytes], masked: frozenset[bytes], has_memory: bool) -> None:
        """Catch up with the snapshot. The file's rows for `masked` folders are out of date."""
        view = db.identity, roots
        seen = self._seen if view == self._view else {}
        schemas = [DISK] * bool(db.identity) + [MEMORY] * has_memory
        states = {schema: _state(db, schema) for schema in schemas}
        if view == self._view and states == seen and masked == self._masked:
            return
        gone = set(self.rows) if view != self._view else set()
        flipped = masked ^ self._masked
        changed = {row.number: row for row in self.rows.values() if row.folder in flipped} if flipped else {}
        newer: list[SessionRow] = []
        for schema, (generation, removals, _) in states.items():
            seen_generation, seen_removals, _ = seen.get(schema, (-1, removals, 0))
            if generation != seen_generation:
                condition = "generation > ?" if seen_generation >= 0 else "?"
                select = f"SELECT {_COLUMNS} FROM {schema}.sessions WHERE {condition}"
                newer += checked(db.rows(select, (seen_generation,)), list[SessionRow])
            if removals != seen_removals:
                kept = {number for (number,) in db.rows(f"SELECT number FROM {schema}.sessions")}
                gone |= {number for number in self.rows if (number < 0) == (schema == MEMORY) and number not in kept}
        changed = {number: row for number, row in changed.items() if number not in gone}
        self._view, self._seen, self._roots, self._masked = view, states, roots, masked
        self.generations = {schema: generation + merges for schema, (generation, _, merges) in states.items()}
        self._apply(list((changed | {row.number: row for row in newer}).values()), gone)

    def _apply(self, changed: list[SessionRow], gone: set[int]) -> None:
        touched = set()
        for number in self.rows.keys() & gone.union(row.number for row in changed):
            old = self.rows.pop(number)
            self.unreadable.pop(number, None)
            if old in self.rivals.get(old.id, ()):
                self.rivals[old.id].remove(old)
                touched.add(old.id)
        for row in changed:
            self.rows[row.number] = row
            if not row.folder or (row.root in self._roots and (row.number < 0 or row.folder not in self._masked)):
                self.rivals.setdefault(row.id, []).append(row)
                touched.add(row.id)
                if row.error:
                    self.unreadable[row.number] = row
        self.changed |= touched
        for session_id in touched:
            self._choose(session_id)
        self.version += 1

    def _choose(self, session_id: str) -> None:
        live = log = None
        for row in self.rivals[session_id]:
            if not row.folder:
                live = row
            elif log is None or _precedence(row) < _precedence(log):
                log = row
        if log:
            self.logs[session_id] = log
        else:
            self.logs.pop(session_id, None)
            if not live:
                del self.rivals[session_id]
        old, new = self.by_id.pop(session_id, None), live or self.readable_log(session_id)
        if not (old and new):
            self._id_text = None
        if new:
            self.by_id[session_id] = new

    def starting_with(self, start: str) -> Iterator[str]:
        """Yield the ids that start so, or whose UUID does."""
        if self._id_text is None:  # One string, since searching it is far quicker than a loop at each keystroke.
            self._id_text = "\0" + "\0".join(self.rivals) + "\0"
        text, position = self._id_text, 0
        needle = start if start.islower() or start in text else start.lower()
        while needle and "\0" not in needle and (found := text.find(needle, position)) >= 0:
            position = text.find("\0", found)
            session_id = text[text.rfind("\0", 0, found) + 1 : position]
            if session_id in self.rivals and (session_id.startswith(needle) or uuid_in(session_id).startswith(needle)):
                yield session_id

    def readable_log(self, session_id: str) -> SessionRow | None:
        log = self.logs.get(session_id)
        return log if log and not log.error else None
