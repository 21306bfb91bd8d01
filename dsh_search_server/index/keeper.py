"""The state machine's thread: the only writer of the index file, serving requests one pass at a time."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field

import apsw

from dsh_search_server.errors import Code, SearchError
from dsh_search_server.index import upkeep
from dsh_search_server.index.file import Damage, FileIdentity, IndexFile, is_damage
from dsh_search_server.index.lock import Blocked, WriteLock
from dsh_search_server.index.plan import Plan, Task, make_plan
from dsh_search_server.index.reconciler import Progress, Reconciler
from dsh_search_server.index.store import Store
from dsh_search_server.index.watcher import Hint, Lookout
from dsh_search_server.logs.roots import Root, RootIdentity

log = logging.getLogger(__name__)

Counts = Counter[str]
# How long a few folders wait for another process. A whole pass waits for as long as that process works.
_PATIENCE = 1.0
_MANY_TASKS = 20


class Listener:
    """Override these to follow the index. They are called on the engine's threads."""

    def progress(self, progress: Progress | None) -> None:
        """A pass has got this far, or has ended."""

    def changed(self) -> None:
        """Results may have changed."""


@dataclass(eq=False)
class _Request:
    folders: frozenset[bytes] | None  # None is all of them.
    distrusted: frozenset[bytes] = frozenset()
    is_asked: bool = True  # Rather than a routine look.
    is_patient: bool = True  # It waits for a large log that is half written.
    done: Future[Counts] = field(default_factory=Future)


class _Closing(Exception):
    pass


class Keeper:
    """Other threads call the public methods, and read the public attributes, which are replaced whole."""

    def __init__(self, file: IndexFile, listener: Listener, watch: bool) -> None:
        self.roots: tuple[Root, ...] = ()
        self.identity: FileIdentity | None = None
        self.failure: SearchError | None = None
        self.last_counts: Counts | None = None
        # Work that is owed but cannot be written, since another process holds the index.
        self.backlog: Mapping[bytes, Task] = {}
        self._file, self._listener, self._lock = file, listener, WriteLock(file)
        self._lookout = Lookout(self._hint) if watch else None
        self._covered: Mapping[Root, RootIdentity] = {}
        self._condemned: FileIdentity | None = None
        self._store: Store | None = None
        self._reconciler: Reconciler | None = None
        self._requests: list[_Request] = []
        self._arrived = threading.Condition()
        self._catching_up: Future[Counts] | None = None
        self._announced: object = None
        self._depth = 0
        self._is_writing = False
        self._upkeep_due = math.inf
        self._close_by: float | None = None
        self._thread = threading.Thread(target=self._run, name="index", daemon=True)
        self._thread.start()

    @property
    def is_indexing(self) -> bool:
        return self._is_writing or bool(self._catching_up and not self._catching_up.done())

    @property
    def readable_identity(self) -> FileIdentity | None:
        return None if self.identity == self._condemned else self.identity

    def covers(self, roots: Mapping[Root, RootIdentity]) -> bool:
        """Tell whether a whole pass over these very folders has gone into the file that is there now."""
        covered = self._covered
        is_same_file = self.identity is None or self._condemned != self.identity == self._file.identity()
        return not self.failure and is_same_file and all(covered.get(r) == i for r, i in roots.items())

    def set_roots(self, roots: Iterable[Root]) -> None:
        self.roots = tuple(roots)
        self._covered = {root: identity for root, identity in self._covered.items() if root in self.roots}
        if self._covered.keys() != set(self.roots):
            self.reconcile()

    def reconcile(self) -> Future[Counts]:
        self._catching_up = self._ask(_Request(None))
        return self._catching_up

    def catch_up(self) -> Future[Counts]:
        """Join the whole pass that is under way, or start one."""
        return self._catching_up if self._catching_up and not self._catching_up.done() else self.reconcile()

    def refresh(self, folders: Iterable[bytes], distrusted: Iterable[bytes], is_patient: bool) -> Future[Counts]:
        return self._ask(_Request(frozenset(folders), frozenset(distrusted), is_patient=is_patient))

    def condemn(self, identity: FileIdentity | None, damage: Exception) -> Future[Counts]:
        """Rebuild the file in which a reader met damage, unless that has been done already."""
        self._condemn(identity, damage)
        return self.reconcile()

    def rebuild(self) -> Future[Counts]:
        self._covered, self._condemned = {}, self._file.identity()
        return self.reconcile()

    def close(self, linger: float) -> None:
        """Drop the open transaction and stop. An owed purge may go on for `linger` seconds first."""
        with self._arrived:
            self._close_by = time.monotonic() + linger
            self._arrived.notify()
        self._thread.join(linger + 1)

    def _ask(self, request: _Request) -> Future[Counts]:
        with self._arrived:
            self._requests.append(request)
            self._arrived.notify()
        return request.done

    def _hint(self, folders: Hint) -> None:
        self._ask(_Request(None if folders is None else frozenset(folders), is_asked=False))

    def _run(self) -> None:
        with suppress(_Closing):
            while True:
                if requests := self._next_requests():
                    self._serve(requests)
                if time.monotonic() >= self._upkeep_due:
                    self._keep_up()
        if self._lookout:
            self._lookout.close()
        with suppress(Exception):
            while self._store and time.monotonic() < (self._close_by or 0) and upkeep.owed(self._store).purging:
                with self._lock.held(0):
                    if not upkeep.step(self._store):
                        break
        self._disconnect()

    def _next_requests(self) -> list[_Request]:
        lookout = self._lookout
        due = min(self._upkeep_due, lookout.due if lookout else math.inf)
        with self._arrived:
            timeout = None if due == math.inf else due - time.monotonic()
            self._arrived.wait_for(lambda: self._requests or self._close_by, timeout)
            self._stop_if_closing()
            requests, self._requests = self._requests, []
        if lookout and lookout.due <= time.monotonic():
            requests.append(_Request(frozenset(), is_asked=False))
        return requests

    def _stop_if_closing(self) -> None:
        if self._close_by:
            raise _Closing

    def _serve(self, requests: list[_Request]) -> None:
        try:
            try:
                counts = self._open_and_pass(requests)
            except Exception as error:
                if not is_damage(error):
                    raise
                self._condemn(self.identity, error)
                counts = self._open_and_pass(requests)
        except _Closing:
            raise
        except Exception as error:
            if not isinstance(error, (OSError, apsw.Error, SearchError)):
                log.exception("Indexing failed.")
            self.failure = failure = self._file.failure(error)
            self._disconnect()  # A mended folder or disk needs a fresh start.
            if self._lookout:
                self._lookout.back_off()
            for request in requests:
                request.done.set_exception(failure)
        else:
            self.failure = None
            self._announce()
            for request in requests:
                request.done.set_result(counts)

    def _open_and_pass(self, requests: list[_Request]) -> Counts:
        is_asked = any(request.is_asked for request in requests)
        with suppress(Blocked):  # The pass then finds all of its work blocked too.
            self._open()
        roots = {r: identity for r in self.roots if not isinstance(identity := r.identify(), OSError)}
        folders = _union(requests) if self.covers(roots) else None
        if self._lookout and self._lookout.due <= time.monotonic():
            routine = self._lookout.look(self._store, roots)
            folders = None if folders is None or routine is None else folders | routine | self.backlog.keys()
        counts = self._pass(roots, folders, requests, is_asked)
        if folders is None:
            self._covered = roots
        if (folders is None and is_asked) or counts.keys() & {"added", "updated", "removed"}:
            self.last_counts = counts
        if self._lookout:
            self._upkeep_due = min(self._upkeep_due, time.monotonic() + 1)
        return counts

    def _pass(
        self,
        roots: Mapping[Root, RootIdentity],
        folders: Collection[bytes] | None,
        requests: list[_Request],
        is_asked: bool,
    ) -> Counts:
        store, distrusted = self._store, {folder for request in requests for folder in request.distrusted}

        def replan() -> Plan:
            return make_plan(store, roots, folders, distrusted)

        generation = store.generation() if store else None
        plan = replan()
        is_outermost = not self._depth
        if self._lookout and is_outermost:
            self._lookout.watch(roots, len(plan.tasks) + (store.count() if store else 0))
        is_long = is_outermost and ((folders is None and is_asked) or len(plan.tasks) >= _MANY_TASKS)
        report = self._listener.progress if is_long and plan.tasks else _ignore
        counts: Counts = Counter()
        blocked: list[Task] = []
        try:
            self._depth += 1
            if plan.tasks:
                if not store or not self._reconciler:
                    raise Blocked
                self._is_writing = True
                report(Progress(0, len(plan.tasks)))
                patience = math.inf if folders is None else 0 if self.backlog else _PATIENCE
                with self._lock.held(patience, self._between):
                    plan = plan if store.generation() == generation else replan()
                    counts = self._reconciler.carry_out(plan, replan, report, use_workers=is_outermost)
        except (Blocked, apsw.BusyError):
            blocked = replan().tasks
        finally:
            self._depth -= 1
            self._is_writing &= not is_outermost
            report(None)
        elsewhere = {} if folders is None else {f: t for f, t in self.backlog.items() if f not in folders}
        self.backlog = elsewhere | {task.folder: task for task in blocked}
        counts.update(unchanged=plan.unchanged, unreadable=plan.unreadable)
        return counts

    def _between(self) -> None:
        """In the midst of a long pass or a wait, serve the requests that name their folders."""
        self._stop_if_closing()
        store = self._store
        if not store or not self._reconciler:
            return
        if not store.db.in_transaction:
            self._announce()
        if self._depth > 1 or not self._requests:
            return
        half_written = self._reconciler.half_written
        with self._arrived:
            urgent = [
                request
                for request in self._requests
                if request.folders is not None and not (request.is_patient and request.folders & half_written)
            ]
            self._requests = [request for request in self._requests if request not in urgent]
        if not urgent:
            return
        try:
            folders = (_union(urgent) or set()) - half_written
            counts = self._pass(dict.fromkeys(self.roots, (0, 0)), folders, urgent, is_asked=False)
            if any(request.is_asked for request in urgent):
                store.commit()  # The long pass may have written these folders already.
        except BaseException:
            for request in urgent:
                self._ask(request)
            raise
        for request in urgent:
            request.done.set_result(counts)

    def _keep_up(self) -> None:
        self._upkeep_due = math.inf
        try:
            if self._store and upkeep.owed(self._store):
                with self._lock.held(0):
                    if upkeep.step(self._store):
                        self._upkeep_due = time.monotonic() + 0.015  # A gap in which others get the lock.
        except (Blocked, OSError, apsw.Error) as error:
            if is_damage(error):
                self._condemn(self.identity, error)
                self.reconcile()

    def _open(self) -> None:
        if self._store and self._file.identity() == self.identity != self._condemned:
            return
        self._disconnect()
        db = None
        with suppress(apsw.Error, Damage):  # Only under the lock is it safe to judge the file.
            db = self._connect()
        if not db:
            with self._lock.held(math.inf, self._stop_if_closing):
                try:
                    db = self._connect()
                except (apsw.Error, Damage) as error:
                    if not is_damage(error):
                        raise
                    self._condemn(self._file.identity(), error)
                if not db:
                    self._file.create()
                    db = self._file.connect()
        if not db:
            raise SearchError(Code.INDEX_FAILED, f"The index {self._file.path} was removed while being made.")
        self._store, self._condemned = Store(db), None
        self._reconciler = Reconciler(self._store, self._between)
        self._covered, self.identity = {}, self._file.identity()

    def _connect(self) -> apsw.Connection | None:
        if self._condemned and self._file.identity() == self._condemned:
            with suppress(Damage):
                self._file.has_our_header()  # Even a rebuild that was asked for must not take another's file.
            return None
        return self._file.connect()

    def _condemn(self, identity: FileIdentity | None, damage: Exception) -> None:
        if identity != self._condemned and identity == self._file.identity():
            log.warning("The index %s is damaged; rebuilding it from the logs.", self._file.path)
            log.debug("The damage showed as %s.", type(damage).__name__)
            self._covered, self._condemned = {}, identity

    def _disconnect(self) -> None:
        if self._store:
            self._covered, self.identity = {}, None
            self._store.db.close(force=True)
            self._store = self._reconciler = None

    def _announce(self) -> None:
        with suppress(apsw.Error):
            generation = self._store.generation() if self._store else None
            state = self.identity, generation, self._covered, {f: t.source for f, t in self.backlog.items()}
            if self._announced != state:
                self._listener.changed()
            self._announced = state


def _union(requests: list[_Request]) -> set[bytes] | None:
    if any(request.folders is None for request in requests):
        return None
    return {folder for request in requests for folder in request.folders or ()}


_ignore: Callable[[Progress | None], None] = lambda _: None  # noqa: E731
