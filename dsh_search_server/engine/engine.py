"""Joins the indexer, the overlay and the searcher behind one interface."""

import math
import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from typing import Self, TypeVar

from dsh_search_server import model
from dsh_search_server.engine.jobs import JobRunner, Steps
from dsh_search_server.engine.status import describe, to_result
from dsh_search_server.engine.view import View
from dsh_search_server.errors import Code, SearchError
from dsh_search_server.logs.layout import display
from dsh_search_server.logs.roots import Root
from dsh_search_server.search.reader.database import Database
from dsh_search_server.search.reader.documents import Documents
from dsh_search_server.settings import SettingsFile
from dsh_search_server.storage.file import IndexFile
from dsh_search_server.sync.indexer import Indexer
from dsh_search_server.sync.listener import Listener
from dsh_search_server.sync.requests import Inbox, Purpose

T = TypeVar("T")
PathLike = str | os.PathLike[str]
# While nobody searches, pushed events are gathered and folded together.
_ACTIVE_SECONDS, _IDLE_SECONDS = 3, 5


class Engine:
    """Starts reconciling at once. Each method returns a future, and cancelling it interrupts its SQLite work.

    Requests take effect in the order of the calls. `roots=None` means those of the user's settings, or else dsh's
    own, and `index=None` the default. Without `watch`, changes on disk are noticed only by `catch_up`, `reconcile`
    and the checks on each page.
    """

    def __init__(
        self,
        roots: Iterable[PathLike] | None = None,
        index: PathLike | None = None,
        listener: Listener | None = None,
        watch: bool = True,
    ) -> None:
        self._file = IndexFile(None if index is None else _checked_path(index, "index"))
        self._settings = SettingsFile()
        roots = self._settings.current().roots if roots is None else roots
        mounted = [Root.default()] if roots is None else [Root.at(_checked_path(r, "root")) for r in roots]
        for root in mounted:
            self._refuse_if_it_holds_the_index(root)
        self._listener = listener or Listener()
        self._inbox = Inbox()
        self._inbox.set_roots(mounted)
        self._indexer = Indexer(self._file, self._settings, self._inbox, self._listener, watch)
        self._runner = JobRunner(lambda: self._db.connection.interrupt())
        self._db: Database = Database(self._runner.stop_if_cancelled)
        self._view = View(self._db, self._file, self._settings, self._indexer, self._runner, watch)
        self._preparation: Future[None] | None = None
        self._prepared_at = -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self, linger: float = 0) -> None:
        """Stop at once, but go on purging deleted text for up to `linger` seconds if that is owed."""
        if self._runner.close():
            self._db.close()
        self._indexer.close(linger)

    def search(self, params: model.SearchParams) -> Future[model.SearchResult]:
        view = self._view
        return self._runner.submit(
            view.across_sessions(params, lambda complete: view.searcher.search(params, complete))
        )

    def list_sessions(self, params: model.ListParams) -> Future[model.ListResult]:
        view = self._view
        return self._runner.submit(
            view.across_sessions(params, lambda complete: view.searcher.list_sessions(params, complete))
        )

    def search_in(self, params: model.SearchInParams) -> Future[model.SearchInResult]:
        view = self._view
        return self._runner.submit(
            view.in_session(
                params.session_id,
                params.wait,
                lambda row, complete: view.searcher.search_in(params, row, complete),
            )
        )

    def read(self, params: model.ReadParams) -> Future[model.ReadResult]:
        view = self._view
        return self._runner.submit(
            view.in_session(params.session_id, None, lambda row, _: view.searcher.read(params, row))
        )

    def complete_id(self, start: str) -> Future[list[str]]:
        """List the ids that this is, or else that it starts."""
        catalog = self._view.catalog

        def ids(_: bool) -> list[str]:
            return [start] if start in catalog.logs else list(catalog.starting_with(start))

        return self._runner.submit(self._view.across_sessions(model.ListParams(), ids))

    def tools(self) -> Future[set[str]]:
        """Name every tool that the index has a call of."""
        view = self._view
        return self._runner.submit(
            view.across_sessions(model.ListParams(), lambda _: Documents(self._db, view.catalog).tools)
        )

    def open(self, params: model.OpenParams) -> Future[None]:
        _check_id(params.session_id)
        return self._change(lambda: self._view.overlay.open(params.session_id, params.header, params.events))

    def append(self, params: model.AppendParams) -> Future[None]:
        return self._change(lambda: self._view.overlay.append(params.session_id, params.events))

    def close_session(self, params: model.CloseParams) -> Future[None]:
        return self._change(lambda: self._view.overlay.close(params.session_id))

    def mount(self, params: model.MountParams) -> Future[None]:
        def mount() -> None:
            root = Root.at(_checked_path(params.root, "root"))
            self._refuse_if_it_holds_the_index(root)
            if all(mounted.path != root.path for mounted in self._inbox.roots):
                self._inbox.set_roots([*self._inbox.roots, root])

        return self._change(mount)

    def unmount(self, params: model.MountParams) -> Future[None]:
        def unmount() -> None:
            path = Root.at(_checked_path(params.root, "root")).path
            self._inbox.set_roots(root for root in self._inbox.roots if root.path != path)

        return self._change(unmount)

    def catch_up(self) -> Future[model.ReconcileResult]:
        """Make every log findable as it is now. What cannot be written to the index soon is kept in memory."""
        return self._runner.submit(self._survey(Purpose.QUERY))

    def reconcile(self) -> Future[model.ReconcileResult]:
        """Bring the index file itself up to date, or fail."""
        return self._runner.submit(self._survey(Purpose.RECONCILE))

    def rebuild(self) -> Future[model.ReconcileResult]:
        """Discard the index file and read all mounted logs again."""
        return self._runner.submit(self._survey(Purpose.RECONCILE, rebuilds=True))

    def status(self) -> Future[model.Status]:
        return self._runner.submit(describe(self._view, self._indexer, self._file, self._settings))

    def _survey(self, purpose: Purpose, rebuilds: bool = False) -> Steps[model.ReconcileResult]:
        yield (counts := self._inbox.survey(purpose, rebuilds))
        return to_result(counts.result())

    def _change(self, action: Callable[[], None]) -> Future[None]:
        def change() -> None:
            action()
            self._listener.changed()
            # Do the work that this causes now, rather than in the next search. It queues behind further changes.
            now = time.monotonic()
            is_due = now - self._view.last_asked < _ACTIVE_SECONDS or now - self._prepared_at > _IDLE_SECONDS
            if is_due and (self._preparation is None or self._preparation.done()):
                self._prepared_at = now
                with suppress(RuntimeError):  # The engine is closing.
                    self._preparation = self._runner.submit(self._view.prepare())

        return self._runner.submit(_at_once(change))

    def _refuse_if_it_holds_the_index(self, root: Root) -> None:
        if root.holds(os.fsencode(self._file.path)):
            raise SearchError(
                Code.INVALID_CONFIG,
                f"The index would be inside the session root {display(root.path)}, where nothing may be written;"
                " choose another --index or --root.",
            )


def _at_once(action: Callable[[], T]) -> Steps[T]:
    yield from ()
    return action()


def _checked_path(path: PathLike, name: str) -> PathLike:
    if not os.fspath(path).strip() or "\0" in os.fspath(path):
        raise SearchError(Code.INVALID_CONFIG, f"The {name} is not a valid path.")
    return path


def _check_id(session_id: str) -> None:
    if not session_id:
        raise SearchError(Code.INVALID_PARAMS, "`sessionId` is empty.")
