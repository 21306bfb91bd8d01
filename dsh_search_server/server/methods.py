"""The protocol's methods and their types. Dispatch and the JSON Schema both come from here."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, ClassVar, NamedTuple

from attrs import frozen

from dsh_search_server import model
from dsh_search_server.engine import Engine

PROTOCOL_VERSION = 1
INDEX_CHANGED = "session/indexChanged"


@frozen
class NoParams:
    pass


class Method(NamedTuple):
    params: type
    result: type | None
    call: Callable[[Engine, Any], Future[Any]]

    @property
    def is_cancellable(self) -> bool:
        """A change always runs to its end, so that its reply tells the truth."""
        return self.result is not None


METHODS = {
    "session/search": Method(model.SearchParams, model.SearchResult, Engine.search),
    "session/searchIn": Method(model.SearchInParams, model.SearchInResult, Engine.search_in),
    "session/list": Method(model.ListParams, model.ListResult, Engine.list_sessions),
    "session/read": Method(model.ReadParams, model.ReadResult, Engine.read),
    "session/open": Method(model.OpenParams, None, Engine.open),
    "session/append": Method(model.AppendParams, None, Engine.append),
    "session/close": Method(model.CloseParams, None, Engine.close_session),
    "session/mount": Method(model.MountParams, None, Engine.mount),
    "session/unmount": Method(model.MountParams, None, Engine.unmount),
    "session/reconcile": Method(NoParams, model.ReconcileResult, lambda engine, _: engine.reconcile()),
    "session/status": Method(NoParams, model.Status, lambda engine, _: engine.status()),
}


@frozen
class InitializationOptions:
    roots: tuple[str, ...] | None = None
    index: str | None = None


@frozen
class InitializeParams:
    """Only the fields that we use. lsprotocol would refuse all of it over one capability that it does not know."""

    ignores_unknown_keys: ClassVar = True

    process_id: int | None = None
    capabilities: dict[str, Any] | None = None
    initialization_options: InitializationOptions = InitializationOptions()
