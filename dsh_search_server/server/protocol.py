"""Makes pygls keep to JSON-RPC 2.0 and LSP 3.17: every request gets exactly one reply, and a clear one."""

import json
import logging
from concurrent.futures import Future
from typing import Any, Literal

import msgspec
from lsprotocol import types as lsp
from pygls.protocol import JsonRPCProtocol
from pygls.protocol.json_rpc import MsgId

from dsh_search_server.errors import Code, SearchError, describe_bug
from dsh_search_server.server.methods import METHODS

log = logging.getLogger(__name__)

_JSON_RPC_CODES: dict[Code, int] = {
    **{code: lsp.ErrorCodes.InvalidParams for code in Code if code.startswith("INVALID_")},
    Code.ABORTED: lsp.LSPErrorCodes.RequestCancelled,
    Code.STALE_CURSOR: lsp.LSPErrorCodes.ContentModified,
}


def _is_id(value: object) -> bool:
    return type(value) in (int, str)


class StrictProtocol(JsonRPCProtocol):
    state: Literal["new", "running", "shut down"] = "new"

    def __init__(self, server: Any, converter: Any) -> None:
        super().__init__(server, converter)
        self._in_flight: dict[MsgId, str] = {}

    @property
    def is_idle(self) -> bool:
        return not self._in_flight

    def receive(self, body: bytes | None) -> None:
        if body is None:
            self._refuse(None, lsp.ErrorCodes.InvalidRequest, "The message is over the limit of 64 MiB.")
            return
        try:
            message = json.loads(body.decode(), parse_constant=_no_constants)
        except (ValueError, RecursionError):
            self._refuse(None, lsp.ErrorCodes.ParseError, "The message is not valid JSON in UTF-8.")
            return
        fields = message if type(message) is dict else {}
        msg_id, method = fields.get("id"), fields.get("method")
        if "method" not in fields and fields.keys() & {"result", "error"}:
            self._settle(msg_id, "error" not in fields)
        elif fields.get("jsonrpc") != "2.0" or type(method) is not str or ("id" in fields and not _is_id(msg_id)):
            rule = 'Send one object with `"jsonrpc": "2.0"`, a `method` and, for a request, an integer or string `id`.'
            self._refuse(msg_id if _is_id(msg_id) else None, lsp.ErrorCodes.InvalidRequest, rule)
        elif msg_id is None:
            self._notification(method, fields.get("params"))
        else:
            self._request(msg_id, method, fields.get("params"))

    def cancel_all(self) -> None:
        for msg_id in list(self._in_flight):
            self._handle_cancel_notification(msg_id)

    def _request(self, msg_id: MsgId, method: str, params: Any) -> None:
        if self.state == "new" and method != lsp.INITIALIZE:
            self._refuse(msg_id, lsp.ErrorCodes.ServerNotInitialized, "Send `initialize` first.")
        elif self.state == "shut down":
            self._refuse(msg_id, lsp.ErrorCodes.InvalidRequest, "The server is shut down; send `exit`.")
        elif self.state == "running" and method == lsp.INITIALIZE:
            self._refuse(msg_id, lsp.ErrorCodes.InvalidRequest, "The server is initialized already.")
        elif msg_id in self._in_flight:
            self._refuse(msg_id, lsp.ErrorCodes.InvalidRequest, "A request with this id is still running.")
        elif method not in METHODS and method not in (lsp.INITIALIZE, lsp.SHUTDOWN):
            self._refuse(msg_id, lsp.ErrorCodes.MethodNotFound, f"There is no method {method[:80]!r}.")
        else:
            self._in_flight[msg_id] = method
            self._handle_request(msg_id, method, params)

    def _notification(self, method: str, params: Any) -> None:
        if method == lsp.CANCEL_REQUEST:
            if type(params) is dict and _is_id(params.get("id")):
                self._handle_cancel_notification(params["id"])
        elif method == lsp.EXIT or (self.state == "running" and method in METHODS and not METHODS[method].result):
            self._handle_notification(method, params)

    def _settle(self, msg_id: Any, succeeded: bool) -> None:
        """Take the client's reply to a request of ours."""
        if _is_id(msg_id) and msg_id not in self._in_flight:
            self._handle_response(msg_id, succeeded)

    def _handle_cancel_notification(self, msg_id: MsgId) -> None:
        method = METHODS.get(self._in_flight.get(msg_id, ""))
        if method and method.is_cancellable:
            super()._handle_cancel_notification(msg_id)

    def _check_handler_result(self, future: Future[Any]) -> None:
        self._request_futures = {key: f for key, f in self._request_futures.items() if f is not future}
        if not future.cancelled() and (error := future.exception()):
            log.warning("A notification failed: %s", _to_error(error)["message"])

    def _send_handler_result(self, future: Future[Any], *, msg_id: MsgId) -> None:
        self._request_futures.pop(msg_id, None)
        del self._in_flight[msg_id]
        try:
            if future.cancelled():
                raise SearchError(Code.ABORTED, "The request was cancelled.")
            self._send_data({"jsonrpc": "2.0", "id": msg_id, "result": future.result()})
        except Exception as error:
            self._send_data({"jsonrpc": "2.0", "id": msg_id, "error": _to_error(error)})

    def _refuse(self, msg_id: MsgId | None, code: int, message: str) -> None:
        self._send_data({"jsonrpc": "2.0", "id": msg_id, "error": {"code": int(code), "message": message}})

    def _send_data(self, data: Any) -> None:
        message = data if type(data) is dict else self._converter.unstructure(data)
        try:
            body = msgspec.json.encode(message)
        except UnicodeEncodeError:  # An id with a lone surrogate must come back as it came.
            body = json.dumps(message).encode()
        assert self.writer
        self.writer.write(body)


def _no_constants(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _to_error(error: BaseException) -> dict[str, Any]:
    if isinstance(error, SearchError):
        code = _JSON_RPC_CODES.get(error.code, lsp.LSPErrorCodes.RequestFailed)
        return {"code": int(code), "message": str(error), "data": {"code": error.code.wire_name}}
    log.error("A request failed with %s", describe_bug(error))
    return {
        "code": int(lsp.ErrorCodes.InternalError),
        "message": "The request failed; the server's log says where.",
    }
