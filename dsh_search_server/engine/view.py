"""Brings one connection's view up to date for a query, and tries again when the ground moves under it."""

import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

from dsh_search_server.engine.freshness import Freshness, Growth
from dsh_search_server.engine.jobs import JobRunner, Steps
from dsh_search_server.errors import Code, SearchError
from dsh_search_server.logs.layout import display, folders_named, log_path, observe
from dsh_search_server.logs.roots import Root
from dsh_search_server.model import ListParams, SearchParams
from dsh_search_server.search.reader.catalog import Catalog
from dsh_search_server.search.reader.database import Database, schema_of
from dsh_search_server.search.reader.documents import Outdated
from dsh_search_server.search.searcher import Searcher
from dsh_search_server.settings import SettingsFile
from dsh_search_server.storage.damage import TROUBLE, is_damage
from dsh_search_server.storage.file import IndexFile, is_unwritable
from dsh_search_server.storage.schema import SessionRow
from dsh_search_server.storage.store import DISK, MemoryStore
from dsh_search_server.storage.writer import build_of
from dsh_search_server.sync.indexer import Indexer, Published
from dsh_search_server.sync.overlay import Overlay
from dsh_search_server.sync.policy import Policy
from dsh_search_server.sync.requests import Mounts, Purpose
from dsh_search_server.sync.unwritten import MOST_BYTES_WHILE_BLOCKED, MOST_BYTES_WHILE_READ_ONLY, UnwrittenLogs

T = TypeVar("T")
_MOST_SURVEYS = 4
_MOST_SETBACKS = 4


class _Unlisted(Exception):
    """Folders that may hold a session of which the index knows nothing yet."""

    def __init__(self, folders: Collection[bytes]) -> None:
        self.folders = set(folders)


class _Replaced(Exception):
    """Another process has just replaced the attached file, or a session from which one in memory goes on."""


class View:
    def __init__(
        self, db: Database, file: IndexFile, settings: SettingsFile, indexer: Indexer, runner: JobRunner, watch: bool
    ) -> None:
        self._db, self._file, self._settings, self._runner = db, file, settings, runner
        self._indexer, self._inbox, self._is_watched = indexer, indexer.inbox, watch
        self._memory = MemoryStore(db.connection)
        self._unwritten, self._growth = UnwrittenLogs(self._memory), Growth(self._checkpoint_of)
        self.catalog, self.overlay = Catalog(), Overlay(self._memory)
        self.searcher = Searcher(db, self.catalog, self._check)
        self.last_asked = -math.inf  # When a search last ran, on the monotonic clock.
        # These three describe the attempt that is running.
        self._freshness = Freshness(self._growth)
        self._published = Published()
        self._mounts: Mounts = {}

    def across_sessions(self, params: SearchParams | ListParams, query: Callable[[bool], T]) -> Steps[T]:
        availability = params.session_filter.availability
        needs_logs = availability is None or "persisted" in availability

        self.last_asked = time.monotonic()

        def run(complete: bool) -> T:
            if needs_logs:
                self._require(self._inbox.roots)
            return query(complete)

        # What a log has gained, the watcher brings within a second. That is not worth holding up a keystroke.
        freshness = Freshness(self._growth, params.wait, needs_growth=not self._is_watched)
        return self._answer(freshness, params.wait, needs_logs, run)

    def in_session(self, session_id: str, wait: bool | None, query: Callable[[SessionRow, bool], T]) -> Steps[T]:
        """With `wait` as None, wait for this session's log alone."""

        self.last_asked = time.monotonic()

        def run(complete: bool) -> T:
            return query(row := self._current_row(session_id), complete or bool(row.fingerprint))

        try:
            freshness = Freshness(self._growth, is_patient=wait is not False)
            return (yield from self._answer(freshness, bool(wait), session_id not in self.overlay, run))
        except SearchError as error:
            # Only a finished survey can tell that there is no such session.
            if wait or error.code != Code.SESSION_NOT_FOUND or self._is_surveyed():
                raise
        return (yield from self._answer(Freshness(self._growth), True, True, run))

    def catch_up_catalog(self) -> Steps[bool]:
        """Wait for no log. Return whether the roots have been surveyed."""
        return self._answer(Freshness(self._growth), False, False, lambda _: self._is_surveyed())

    def prepare(self) -> Steps[None]:
        """Wait for no log, and do the work that the next search would start with."""
        return self._answer(Freshness(self._growth), False, False, lambda _: self.searcher.prepare())

    def _answer(self, freshness: Freshness, wait: bool, needs_index: bool, query: Callable[[bool], T]) -> Steps[T]:
        surveys = setbacks = 0
        while True:
            # Taken before what is published, or a survey that ends in between would be made again.
            pending = self._inbox.pending_survey
            try:
                with self._attached(freshness):
                    published, is_surveyed = self._published, self._is_surveyed()
                    is_whole = is_surveyed and published.unwritten.keys() <= self._unwritten.folders
                    # One survey shows whether a process that holds the lock is at work or suspended.
                    most_surveys = int(not published.is_read_only) if is_surveyed else _MOST_SURVEYS
                    if is_whole or not wait or surveys >= most_surveys:
                        if not is_surveyed:
                            if not pending:
                                self._inbox.survey(Purpose.QUERY)
                            if needs_index and not published.is_read_only:
                                _raise_copy(published.failure)
                        return self._run(query, is_whole and not freshness.left_out)
                surveys += 1
                awaited = pending or self._inbox.survey(Purpose.QUERY)
            except Outdated as outdated:
                folders, distrusted = freshness.next_step(outdated)
                if not folders:
                    continue
                awaited = self._inbox.refresh(folders, distrusted)
            except _Unlisted as unlisted:
                freshness.refreshed |= unlisted.folders
                awaited = self._inbox.refresh(unlisted.folders)
            except (_Replaced, *TROUBLE) as error:
                setbacks += 1
                awaited = self._recover(error, is_last_try=setbacks > _MOST_SETBACKS)
            yield awaited
            if needs_index:  # Live sessions alone can do without an index that has failed.
                _raise_copy(awaited.exception())

    def _run(self, query: Callable[[bool], T], complete: bool) -> T:
        with self._snapshot():
            numbers = self.catalog.rows
            if not (self._unwritten.orphans(numbers) or self.overlay.orphans(numbers)):
                self.searcher.sync()
                with self._runner.interruptible():
                    return query(complete)
        self._unwritten.drop(self._unwritten.orphans(numbers))
        self.overlay.reset(self.overlay.orphans(numbers))
        raise _Replaced

    def _recover(self, error: Exception, is_last_try: bool) -> Future[Any]:
        identity = self._published.identity
        self._db.attach(self._file, None)
        if not (isinstance(error, _Replaced) or is_damage(error) or is_unwritable(error)):
            raise error  # Our own bug, which no rebuild would cure.
        if is_last_try:
            raise self._file.failure(error) from None
        is_ours = identity and identity.inode == self._file.inode()
        return self._inbox.refresh(damaged=identity if is_ours and is_damage(error) else None)

    @contextmanager
    def _attached(self, freshness: Freshness) -> Iterator[None]:
        """Attach the indexer's file, and do all writing to memory, which has to come before the snapshot."""
        published, policy = self._indexer.published, Policy.of(self._settings.current())
        if published.policy != policy:  # The file may hold what the settings now keep out.
            published = Published(policy, failure=published.failure, is_read_only=published.is_read_only)
        if (published.policy, published.identity) != (self._published.policy, self._published.identity):
            self._unwritten.clear()
            self.overlay.reset()
        self._freshness, self._published, self._mounts = freshness, published, self._inbox.mounts()
        try:
            self._db.attach(self._file, published.identity)
            room = MOST_BYTES_WHILE_READ_ONLY if published.is_read_only else MOST_BYTES_WHILE_BLOCKED
            self._unwritten.update(published.unwritten, policy, freshness.refreshed, room)
            if self.overlay.following_logs():
                with self._snapshot():  # For the catalog to name their logs.
                    pass
            self.overlay.fold(policy, self.catalog.readable_log)
            yield
        finally:
            if published.is_read_only:  # Like the indexer, keep no read-only mapping of the file.
                self._db.attach(self._file, None)

    def _is_surveyed(self) -> bool:
        """Tell whether a survey of these very roots has gone into the file that is there now."""
        identity, surveyed = self._published.identity, self._published.surveyed
        if surveyed is None or (identity and identity.inode != self._file.inode()):
            return False
        return self._mounts.items() <= surveyed.items()

    @contextmanager
    def _snapshot(self) -> Iterator[None]:
        db = self._db
        with db.snapshot():
            if db.identity and build_of(db.connection, DISK) != db.identity.build:
                raise _Replaced
            roots = frozenset(root.path for root in self._inbox.roots)
            self.catalog.sync(db, roots, self._unwritten.folders | self._freshness.left_out, self._memory.has_tables)
            yield

    def _check(self, session_ids: Iterable[str]) -> None:
        """Check every log that does, or by a change could, speak for these sessions."""
        roots = {root.path for root in self._mounts}
        following = self.overlay.following_logs()
        ids = (i for i in session_ids if i not in self.overlay or i in following)
        self._freshness.check(row for i in ids for row in self.catalog.rivals.get(i, ()) if row.root in roots)

    def _checkpoint_of(self, row: SessionRow) -> bytes | None:
        select = f"SELECT checkpoint FROM {schema_of(row.number)}.checkpoints WHERE number = ?"
        return next((checkpoint for (checkpoint,) in self._db.rows(select, (row.number,))), None)

    def _unindexed_logs(self, session_id: str) -> set[bytes]:
        """Name the folders in which a session has a log, if the index knows of none."""
        if session_id in self.catalog.logs:
            return set()
        return {f for root in self._inbox.roots for f in folders_named(root.path, session_id) if observe(f)}

    def _current_row(self, session_id: str) -> SessionRow:
        """Return the session as it is at this moment, or raise to have that arranged."""
        row, log = self.catalog.by_id.get(session_id), self.catalog.logs.get(session_id)
        roots, is_live = self._inbox.roots, session_id in self.overlay
        if log and not is_live:
            self._require(root for root in roots if root.path == log.root)
        needs_log = not is_live or session_id in self.overlay.following_logs()
        if needs_log and (unlisted := self._unindexed_logs(session_id) - self._freshness.refreshed):
            raise _Unlisted(unlisted)
        self._check([session_id])
        if row:
            return row
        if log:
            path = display(log_path(log.folder, log.name))
            raise SearchError(Code.CORRUPT_SESSION, f"Cannot read {path}: {log.error}.")
        if self._freshness.left_out:
            raise SearchError(Code.SOURCE_CONFLICT, "The session's log is being rewritten; try again.")
        self._require(roots)  # It may be in a root that has never been listed.
        raise SearchError(Code.SESSION_NOT_FOUND, f"There is no session {session_id!r} in the mounted roots.")

    def _require(self, roots: Iterable[Root]) -> None:
        for root in roots:
            if root not in self._mounts:
                error = root.identify()
                cause = error.strerror if isinstance(error, OSError) else "it was gone a moment ago"
                raise SearchError(
                    Code.PERSISTENCE_FAILED,
                    f"Cannot list the session root {display(root.path)}: {cause}; mend it or leave it out.",
                )


def _raise_copy(failure: BaseException | None) -> None:
    """Many requests may share the indexer's failure, and raising an exception changes it."""
    if isinstance(failure, SearchError):
        raise SearchError(failure.code, str(failure))
