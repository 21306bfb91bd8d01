"""The envelope, the framing and the lifecycle, on raw pipes. Stock pygls gets each of these wrong."""

import json
import sys

import pytest

from tests.support.client import TIMEOUT, Client, RpcError
from tests.support.logs import said


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    said(folder / "root", "s1", "heron")
    with Client("--root", folder / "root", "--index", folder / "index", "--stdio") as client:
        yield client.initialize()


@pytest.fixture
def fresh(root, index):
    with Client("--root", root, "--index", index) as client:
        yield client


def next_reply(client):
    while "method" in (message := client.others.get(timeout=TIMEOUT)):
        pass
    return message


def request(method="session/status", id=1, **fields):
    return {"jsonrpc": "2.0", "id": id, "method": method, **fields}


@pytest.mark.parametrize(
    ("message", "reply_id", "code"),
    [
        (b'{"jsonrpc": "2.0", "id": 1,', None, -32700),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "\xff"}', None, -32700),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "session/list", "params": {"limit": NaN}}', None, -32700),
        pytest.param(b"[" * 100_000, None, -32700, id="deep"),
        (b"", None, -32700),
        ([request()], None, -32600),
        (7, None, -32600),
        ({"id": 1, "method": "session/status"}, 1, -32600),
        (request(jsonrpc="1.0"), 1, -32600),
        (request(method=5), 1, -32600),
        *[(request(id=bad), None, -32600) for bad in (None, 1.5, True, [1])],
        (request("no/such"), 1, -32601),
        (request("exit", id="x"), "x", -32601),
        (request("session/search"), 1, -32602),
        (request("session/search", params=["heron"]), 1, -32602),
        (request("session/list", params={"sessionFilter": {"jsonrpc": "2.0"}}), 1, -32602),
        (request("initialize", params={"capabilities": {}}), 1, -32600),
    ],
)
def test_a_bad_message_gets_one_error_and_the_server_goes_on(server, message, reply_id, code):
    server.write_message(message)
    reply = next_reply(server)
    assert (reply["id"], reply["error"]["code"]) == (reply_id, code)
    assert server.ids("heron") == ["s1"]
    assert all("method" in other for other in server.others.queue)


@pytest.mark.parametrize("msg_id", [0, "", "é\ud83d", 2**70])
def test_any_proper_id_comes_back_and_params_may_be_absent(server, msg_id):
    server.write_message(request(id=msg_id))
    reply = next_reply(server)
    assert (reply["id"], "sessions" in reply["result"]) == (msg_id, True)


@pytest.mark.parametrize(
    ("params", "name", "field"),
    [
        ({"query": ["a"]}, "INVALID_QUERY", "`query`"),
        ({"query": "a", "limit": True}, "INVALID_LIMIT", "`limit`"),
        ({"query": "a", "limit": 3.9}, "INVALID_LIMIT", "`limit`"),
        ({"query": "a", "prefix": "false"}, "INVALID_PARAMS", "`prefix`"),
        ({"query": "a", "sessionFilter": {"ids": "abc"}}, "INVALID_FILTER", "`sessionFilter.ids`"),
        ({"query": "a", "eventFilter": {"seq": {"from": "1"}}}, "INVALID_FILTER", "`eventFilter.seq.from`"),
        ({"query": "a", "maxHits": 1}, "INVALID_PARAMS", "maxHits"),
    ],
)
def test_a_wrong_type_is_never_coerced_and_the_field_is_named(server, params, name, field):
    with pytest.raises(RpcError) as raised:
        server.request("session/search", **params)
    assert (raised.value.code, raised.value.name) == (-32602, name)
    assert field in raised.value.message


def test_bad_notifications_and_stray_replies_are_ignored(server):
    for params in (None, {}, {"id": [1]}, {"id": "unknown"}):
        server.write_message({"jsonrpc": "2.0", "method": "$/cancelRequest", "params": params})
    server.notify("$/unknown")
    server.write_message({"jsonrpc": "2.0", "id": "nobody", "result": None})
    assert server.ids("heron") == ["s1"]
    assert all("method" in other for other in server.others.queue)


def test_headers_may_have_any_case_and_other_fields(server):
    body = json.dumps(request()).encode()
    server.write(b"content-type: application/json\r\ncontent-length:%d\r\n\r\n%b" % (len(body), body))
    assert "result" in next_reply(server)


def test_a_message_over_the_limit_is_refused_and_skipped(server):
    server.write_message(b" " * (64 * 2**20 + 1))
    assert "64 MiB" in next_reply(server)["error"]["message"]
    assert server.ids("heron") == ["s1"]


@pytest.mark.parametrize(
    "data",
    [
        b'Content-Length: 3\r\n\r\n{"jsonrpc": "2.0"}Content-Length: 2\r\n\r\n{}',
        b'Content-Length: 30\r\n\r\n{}Content-Length: 18\r\n\r\n{"jsonrpc": "2.0"}Content-Length: 2\r\n\r\n{}',
        b"Content-Length: many\r\n\r\n",
        b"Content-Length: -1\r\n\r\n",
        b"Content-Length: 99999999999999\r\n\r\n",
        b"x" * 5000,
    ],
    ids=["short", "long", "no number", "negative", "absurd", "endless header"],
)
def test_broken_framing_ends_the_server_with_a_reason(fresh, data):
    fresh.write(data)
    assert fresh.process.wait(TIMEOUT) == 1
    fresh.close()
    assert "Cannot read further requests" in fresh.stderr


def test_the_lifecycle(fresh):
    def code_of(method):
        return fresh.send(method).exception(TIMEOUT).code

    assert code_of("session/status") == -32002
    assert fresh.send("initialize", initializationOptions={"roots": "one"}).exception(TIMEOUT).name == "INVALID_CONFIG"
    fresh.initialize({"general": {"positionEncodings": ["utf-7", "utf-8"]}, "future": {"kind": 99}}, trace="new")
    assert fresh.capabilities == {"positionEncoding": "utf-8", "experimental": {"sessionSearch": {"version": 1}}}
    assert fresh.request("shutdown") is None
    assert code_of("session/status") == -32600
    fresh.notify("exit")
    assert fresh.process.wait(TIMEOUT) == 0


def test_exit_without_shutdown_is_status_1(fresh):
    fresh.initialize().notify("exit")
    assert fresh.process.wait(TIMEOUT) == 1


# No input makes the product's own handlers misbehave, so these are added to it.
_WITH_FAULTY_METHODS = """
from concurrent.futures import Future
from dsh_search_server.server.main import main
from dsh_search_server.server.methods import METHODS, Method, NoParams

def returning(value):
    future = Future()
    future.set_result(value)
    return future

for name, call in {
    "raises": lambda *_: int("PRIVATE WORDS".lower()),
    "unserialisable": lambda *_: returning(object()),
    "nan": lambda *_: returning(float("nan")),
    "prints": lambda *_: returning(print("stray", flush=True)),
    "waits": lambda *_: Future(),
}.items():
    METHODS[name] = Method(NoParams, object, call)
main()
"""


@pytest.fixture
def faulty(root, index):
    with Client("--root", root, "--index", index, command=[sys.executable, "-c", _WITH_FAULTY_METHODS]) as client:
        yield client.initialize()


def test_a_faulty_handler_cannot_break_the_stream_or_leak(faulty):
    errors = [faulty.send(method).exception(TIMEOUT) for method in ("raises", "unserialisable")]
    assert [error.code for error in errors] == [-32603, -32603]
    assert [faulty.request("nan"), faulty.request("prints")] == [None, None]
    faulty.close()
    assert ".py" not in str(errors) and "private words" not in str(errors) + faulty.stderr
    assert "stray" in faulty.stderr


def test_an_id_in_flight_is_refused_and_shutdown_cancels_the_first(faulty):
    for _ in range(2):
        faulty.write_message(request("waits"))
    assert next_reply(faulty)["error"]["code"] == -32600
    faulty.request("shutdown")
    assert next_reply(faulty)["error"]["code"] == -32800
