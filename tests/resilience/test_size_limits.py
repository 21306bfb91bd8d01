"""Large logs stream, and bombs and oversized requests are refused, all in bounded memory."""

import os
import random

import psutil
import pytest
import zstandard

from tests.resilience.history import SCALE, reasons, talk
from tests.resilience.processes import MIB, limit, memory_of, refusal, sampling
from tests.support.client import TIMEOUT
from tests.support.logs import Log, frame, line, said


@pytest.fixture
def capped(root, spawn):
    """A server that fails the test if it uses over 300 MB, and that cannot take the machine down if it tries."""
    server = limit(spawn(root), psutil.RLIMIT_DATA, 1500 * MIB)
    with sampling(lambda: memory_of(server)) as memory:
        yield server
    assert max(memory) < 300_000_000


def append_frame(log, pieces):
    with log.path.open("ab") as file, zstandard.ZstdCompressor(1).stream_writer(file) as writer:
        for piece in pieces:
            writer.write(piece)


def endless_line(log):
    append_frame(log, [b"x" * MIB] * 1024)


def blank_lines(log):
    append_frame(log, [b"\n" * MIB] * 1024)


def many_frames(log):
    log.path.write_bytes(log.path.read_bytes() + frame(b" " * MIB + b"\n") * 20_000)


def hole(log):
    os.truncate(log.path, 4096 * MIB)


@pytest.mark.parametrize(
    ("bomb", "compressed"), [(endless_line, True), (blank_lines, True), (many_frames, True), (hole, False)]
)
def test_a_bomb_is_refused_with_the_limit_named(root, capped, bomb, compressed):
    bomb(log := said(root, "bomb", "walrus", compressed=compressed))
    said(root, "sound", "walrus")

    assert capped.initialize().ids("walrus") == ["sound"]
    assert "256 MiB" in reasons(capped)[str(log.path)]


def test_a_frame_that_a_crash_left_full_of_zeros_costs_little(root, capped):
    log = said(root, "torn", "walrus")
    log.path.write_bytes(log.path.read_bytes() + frame(b"\n")[:6])
    os.truncate(log.path, 64 * MIB)  # Zeros read as an endless run of empty blocks.
    said(root, "sound", "walrus")

    assert "sound" in capped.initialize().ids("walrus")


def test_a_small_file_that_decodes_to_millions_of_objects_costs_little(root, capped):
    log = said(root, "bomb", "walrus")
    start, end = line({"type": "user/message", "seq": 1, "time": 0, "data": {"content": [None]}}).split(b"null")
    append_frame(log, [start, *[b"[]," * MIB] * 60, b"[]", end])
    said(root, "sound", "walrus")

    assert "sound" in capped.initialize().ids("walrus")


def test_a_large_log_is_indexed_while_other_requests_are_answered(root, capped):
    rng, log, server = random.Random(0), Log(root, "giant"), capped.initialize()
    small = said(root, "small", "walrus")
    talk(log, rng, 3000 * SCALE).prompt("narwhal")
    log.save()

    indexed = server.send("session/reconcile")
    while not indexed.done():
        small.prompt(f"beluga{small.seq}")
        assert server.hits(small.save().id, f"beluga{small.seq - 1}", wait=False)
    assert indexed.result()["unreadable"] == 0
    assert server.ids("narwhal") == ["giant"]
    assert len(server.hits("giant", "everywhere", limit=100)) == 100


def test_a_long_line_within_the_limit_is_indexed_whole(root, capped):
    said(root, "long", "some filler words " * (MIB // 2) + "narwhal")

    assert "narwhal" in capped.initialize().hits("long", "narwhal")[0]["snippet"]


def test_a_message_over_the_limit_is_refused_without_being_held(root, capped):
    said(root, "s1", "walrus")
    capped.initialize().write(b"Content-Length: %d\r\n\r\n" % (400 * MIB))
    for _ in range(400):
        capped.write(bytes(MIB))

    while "error" not in (message := capped.others.get(timeout=TIMEOUT)):
        pass
    assert "64 MiB" in message["error"]["message"]
    assert capped.ids("walrus") == ["s1"]


def test_queries_and_filters_work_up_to_their_limits_and_no_further(root, capped):
    said(root, "s1", "walrus")
    server, values = capped.initialize(), [f"s{number}" for number in range(10_000)]
    for query in (" ".join(values), "a " * 9000, "连接" * 9000, "aB" * 9000, '"a" ' * 9000, "ﷺ" * 20_000):
        for match in ("auto", "phrase"):
            assert server.search(query[:16_384], match=match, prefix=True)["complete"]
        error = refusal(server.search, query[:16_385])
        assert (error.name, "16,384" in error.message) == ("INVALID_QUERY", True)

    assert server.ids("walrus", sessionFilter={"ids": values}) == ["s1"]
    assert server.ids("walrus", eventFilter={"tool": values, "type": values}) == []
    error = refusal(server.search, "walrus", sessionFilter={"ids": [*values, "one more"]})
    assert (error.name, "10,000" in error.message) == ("INVALID_FILTER", True)
