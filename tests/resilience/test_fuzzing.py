"""Seeded mutations of logs, queries and cursors. Any outcome is a right answer or a clear refusal."""

import base64
import copy
import random

import pytest

from tests.resilience.history import SCALE, prose, reasons, write_history
from tests.resilience.processes import refusal
from tests.support.client import RpcError
from tests.support.logs import Log, frame, line

ODD_VALUES = [
    *(None, True, 0, -1, 2**53, 2**64, 10**400, 0.5, -1e308, float("nan"), float("inf")),
    *("", "\0", "\ud800", "\x1b[31m", "replace", "user/message", "text-chunks", [], [[]], [None], {}, {"": {}}),
]
QUERY_PIECES = [
    *"\"'“”*^-+#:(){}[],.\\/_%; \t\n\0\x1b\u0301\u200d\u202e\ufeff\ud800\U0010ffff",
    *("AND", "OR", "NOT", "NEAR(", "words:", "everywhere", "camelCase", "C++", "\x1b[0m", "\x1b]8;;"),
    *("连接池", "ｶﾞ", "한", "ที่", "ß", "İ", "ﷺ", "👩‍👧", "①", "Zm9v" * 40),
]
seeds = pytest.mark.parametrize("seed", range(SCALE))


def mutated_bytes(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        start, length = rng.randrange(len(data) + 1), rng.choice([0, 1, 1, 4, 40])
        elsewhere = rng.randrange(len(data) + 1)
        patches = [b"", rng.randbytes(length or 1), bytes(length), b"\xff" * length, data[elsewhere:][:length]]
        data[start : start + length] = rng.choice(patches)
    return bytes(data)


def mutate_value(rng, container):
    key = rng.choice(list(container) if isinstance(container, dict) else range(len(container)))
    if container[key] and isinstance(container[key], (dict, list)) and rng.random() < 0.8:
        mutate_value(rng, container[key])
    elif rng.random() < 0.2:
        del container[key]
    else:
        container[key] = copy.deepcopy(rng.choice(ODD_VALUES))


def varied_log(root, name, rng, **options):
    log = Log(root, name, version=rng.randrange(5), **options)
    log.queue(("q", "everywhere queued"))
    first = log.prompt("everywhere", id="q")
    result = log.tool(prose(rng, 20), command="ls")
    log.result("pruned", result - 1, replaces=result)
    log.compact("summary", first, log.answer(prose(rng, 9), reasoning="thinking"))
    log.title("a title")
    log.end_turn("error", error={"message": "failed"})
    return log.save()


def spoil_file(rng, log):
    log.path.write_bytes(mutated_bytes(rng, log.path.read_bytes()))


def spoil_text_within_frames(rng, log):
    log.path.write_bytes(frame(line(log.header)) + frame(mutated_bytes(rng, b"".join(map(line, log.events)))))


def spoil_values(rng, log):
    for _ in range(rng.randint(1, 3)):
        mutate_value(rng, rng.choice([log.header, *log.events]))
    log.rewrite()


@seeds
@pytest.mark.parametrize(
    ("spoil", "compressed"),
    [(spoil_file, True), (spoil_file, False), (spoil_text_within_frames, True), (spoil_values, True)],
    ids=["frames", "plain lines", "compressed lines", "values"],
)
def test_a_mutated_log_is_read_or_reported(root, serve, spoil, compressed, seed):
    rng = random.Random(seed)
    for number in range(300):
        spoil(rng, varied_log(root, f"s{number}", rng, compressed=compressed))
    varied_log(root, "intact", rng)
    server = serve()

    assert server.hits("intact", "everywhere")
    assert server.search("everywhere", limit=100)["complete"]
    assert all(reasons(server).values())
    page = {"nextCursor": None}
    while "nextCursor" in page:
        page = server.request("session/list", limit=100, cursor=page["nextCursor"])
        for session in page["items"]:
            for hit in server.hits(session["id"], "everywhere"):
                server.request("session/read", sessionId=session["id"], seq=hit["seq"], before=50, after=50)
    assert "Traceback" not in server.stderr
    assert "rebuilding" not in server.stderr


@seeds
def test_mutated_live_events_are_taken_or_refused(root, tmp_path, serve, seed):
    rng, server = random.Random(seed), serve()
    refusals = set()
    for _ in range(200):
        log = varied_log(tmp_path / "elsewhere", "live", rng)
        mutate_value(rng, rng.choice([log.header, *log.events]))
        if any(constant in line([log.header, log.events]) for constant in (b"NaN", b"Infinity")):
            continue  # That is not JSON, so the reply has no id.
        try:
            server.request("session/open", sessionId="live", header=log.header, events=log.events)
            server.search("everywhere")
        except RpcError as error:
            refusals.add(error.name)

    assert refusals <= {"INVALID_PARAMS", "SOURCE_CONFLICT"}


@seeds
def test_any_text_is_a_query(root, serve, seed):
    rng, log = random.Random(seed), Log(root)
    for _ in range(50):
        log.prompt("".join(rng.choices(QUERY_PIECES, k=30)))
    log.save()
    server = serve()
    for _ in range(600):
        query = "".join(rng.choices(QUERY_PIECES, k=rng.choice([1, 2, 3, 6, 60])))
        match, prefix = rng.choice(["auto", "all", "any", "phrase"]), rng.random() < 0.5
        if query.strip():
            assert server.search(query, match=match, prefix=prefix)["complete"], ascii(query)
    assert "rebuilding" not in server.stderr  # A syntax error in FTS5 would look like damage.


@seeds
@pytest.mark.parametrize("match", ["all", "any"])
def test_a_mutated_cursor_is_invalid(root, serve, match, seed):
    write_history(root, 3)
    rng, server = random.Random(seed), serve()
    cursor = server.search("everywhere", match=match, limit=1)["nextCursor"]
    forgeries = {mutated_bytes(rng, cursor.encode()).decode("latin-1") for _ in range(200)}
    body = base64.urlsafe_b64decode(cursor)
    forgeries |= {base64.urlsafe_b64encode(mutated_bytes(rng, body)).decode() for _ in range(200)}

    for forgery in sorted(forgeries - {cursor} | {"\ud800", cursor * 10_000}):
        assert refusal(server.search, "everywhere", match=match, cursor=forgery).name == "INVALID_CURSOR"
    assert server.ids("everywhere", match=match, cursor=cursor)
