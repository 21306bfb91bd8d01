"""Each log is read correctly or reported with a reason, and never hides another session."""

import os
import random

import pytest

from tests.resilience.history import reasons, talk
from tests.resilience.processes import UNPRIVILEGED_SERVER, refusal, with_mode
from tests.support.client import Client
from tests.support.logs import Log, frame, line, said

NESTED = b"[" * 200_000 + b"]" * 200_000
ODD_VALUES = [None, True, 7, 1e300, "text", [], [None, 1, [{}]], {}, {"type": {}, "text": [], "content": 1}]


def edit(change):
    return lambda log: log.path.write_bytes(change(log.path.read_bytes()))


def add(data):
    return edit(lambda content: content + data)


def replace_with(make):
    def replace(log):
        log.path.unlink()
        make(log.path)

    return replace


def row(log, **fields):
    return line({"type": "plugin:odd", "seq": log.seq, "time": log.time, "data": {}} | fields)


def add_unknowns(log):
    log.header["novelty"] = {"a": [1]}
    log.events[0] |= {"novelty": 1}
    log.event("plugin:never-seen", {"text": "unindexed"}, ignorable=True)
    log.rewrite()


def add_misshapen_events(log):
    fields = ["content", "message", "source", "arguments", "name", "title", "todos", "reason", "inserted", "id"]
    types = ["user/message", "assistant/message", "tool/call", "tool/result", "session/title", "todo/write"]
    for event_type in [*types, "turn/end", "agent/inbox/spliced", "command/run", "session/end-seed"]:
        for value in ODD_VALUES:
            log.event(event_type, value)
            log.event(event_type, dict.fromkeys(fields, value))
            log.event(event_type, dict.fromkeys(fields, dict.fromkeys(fields, value)))
    log.save()


def add_nested_arguments(log):
    log.event("tool/call", {"callId": "c", "name": "bash", "arguments": NESTED.decode()})
    log.save()


READABLE = {
    "half a frame at the end": lambda log: add(frame(row(log))[:-5])(log),
    "unknown events and fields": add_unknowns,
    "known events of unexpected shapes": add_misshapen_events,
    "deeply nested tool arguments": add_nested_arguments,
    "an empty frame": add(frame(b"")),
    "stray files beside it": lambda log: [(log.path.parents[n] / "session.lock").touch() for n in range(3)],
    "a link to it": lambda log: log.path.symlink_to(log.path.rename(log.path.with_name("moved"))),
    "plain with CRLF": edit(lambda content: content.replace(b"\n", b"\r\n")),
    "plain with blank lines": edit(lambda content: b"\n" + content.replace(b"\n", b"\n \r\n\n")),
    "plain with a byte order mark": edit(lambda content: b"\xef\xbb\xbf" + content),
    "plain with bytes that are not UTF-8": edit(lambda content: content.replace(b"tusks", b"tu\xff\xfesks")),
    "plain with NUL and a lone surrogate": edit(lambda content: content.replace(b"tusks", rb"\u0000\ud83d")),
    "plain with zeros at the end": add(bytes(5000)),
}
# Each with a word of the reason that it must be given.
UNREADABLE = {
    "empty": (edit(lambda _: b""), "empty"),
    "garbage": (edit(lambda _: random.Random(0).randbytes(999)), "zstd"),
    "a bad checksum": (edit(lambda content: content[:-1] + bytes([content[-1] ^ 1])), "checksum"),
    "no header": (lambda log: log.path.write_bytes(frame(row(log))), "header"),
    "a newer format by name": (lambda log: log.path.with_name("session.v12.jsonl.zstd").touch(), "newer"),
    "a newer format by header": (edit(lambda _: frame(line({"type": "session", "version": 5}))), "newer"),
    "a gap in seq": (lambda log: add(frame(row(log, seq=9)))(log), "seq"),
    "a time that is text": (lambda log: add(frame(row(log, time="noon")))(log), "time"),
    "a frame that ends in mid-line": (lambda log: add(frame(row(log)[:-9]))(log), "line"),
    "a row that is no object": (add(frame(b"[]\n")), "object"),
    "deep nesting": (lambda log: add(frame(row(log).replace(b"{}", NESTED)))(log), "nested"),
    "a FIFO": (replace_with(lambda path: os.mkfifo(path)), "regular file"),
    "a folder": (replace_with(os.mkdir), "regular file"),
    "a link to itself": (replace_with(lambda path: path.symlink_to(path)), "symbolic links"),
    "a dangling link": (replace_with(lambda path: path.symlink_to("nowhere")), "No such file"),
    "plain garbage": (edit(lambda _: b"\x00\xff not JSON\n"), "header"),
    "plain with a bad row in a finished turn": (
        lambda log: add(b"{oops\n" + row(log, type="turn/end"))(log),
        "JSON",
    ),
}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """One server on all the cases at once, each a session named after its case."""
    folder = tmp_path_factory.mktemp("mixed")
    for name, change in (READABLE | {name: change for name, (change, _) in UNREADABLE.items()}).items():
        change(said(folder / "root", name, "walrus tusks", compressed=not name.startswith("plain")))
    with Client("--root", folder / "root", "--index", folder / "index") as client:
        yield client.initialize()


def test_bad_logs_hide_only_themselves(mixed):
    page = mixed.search("walrus", limit=100)

    assert {item["session"]["id"] for item in page["items"]} == set(READABLE)
    assert (page["unreadable"], page["complete"]) == (len(UNREADABLE), True)
    assert len(reasons(mixed)) == len(UNREADABLE)


@pytest.mark.parametrize("name", READABLE)
def test_is_read(mixed, name):
    assert [hit["seq"] for hit in mixed.hits(name, "walrus")] == [0]
    assert mixed.request("session/read", sessionId=name, seq=0, after=50)["items"][0]["text"].startswith("walrus")


@pytest.mark.parametrize("name", UNREADABLE)
def test_is_reported(mixed, name):
    error = refusal(mixed.hits, name, "walrus")

    assert error.name == "CORRUPT_SESSION"
    assert UNREADABLE[name][1] in error.message.rpartition("/session.")[2].partition(":")[2]


@pytest.mark.parametrize("compressed", [True, False], ids=["zstd", "plain"])
def test_a_log_cut_at_any_byte_gives_its_whole_events_and_later_the_rest(root, serve, compressed):
    log = said(root, "whole", compressed=compressed)
    ends = [log.path.stat().st_size]
    for _ in range(2):
        log.prompt("walrus")
        ends.append(log.save().path.stat().st_size)
    content, server = log.path.read_bytes(), serve()

    for cut in [*range(len(content) + 1), *range(len(content), 0, -7)]:
        with log.path.open("r+b") as file:  # The same file shrinks and grows, as it does under dsh.
            file.write(content[:cut])
            file.truncate()
        if cut < ends[0]:
            assert refusal(server.hits, "whole", "walrus").name == "CORRUPT_SESSION"
        else:
            assert len(server.hits("whole", "walrus")) == sum(end <= cut for end in ends[1:]), cut


def rewrite_in_place(log, old, new):
    before = log.path.stat()
    with log.path.open("r+b") as file:
        file.write(log.path.read_bytes().replace(old, new))
    os.utime(log.path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("turns", [0, 60], ids=["small", "large"])
@pytest.mark.parametrize("grows", [False, True], ids=["alone", "and then an append"])
def test_an_edit_that_keeps_length_and_date_is_noticed(root, serve, turns, grows):
    rng, log = random.Random(0), Log(root, compressed=False)
    talk(log, rng, turns).prompt("walrus")
    talk(log, rng, turns).save()
    server = serve()
    assert server.ids("walrus") == [log.id]
    server.close()
    rewrite_in_place(log, b"walrus", b"beluga")
    talk(log, rng, int(grows)).save()

    server = serve()
    assert (server.ids("walrus"), server.ids("beluga")) == ([], [log.id])


def test_a_log_restored_from_an_older_backup_is_read_again(root, serve):
    log = said(root, "s1", "walrus")
    backup = log.path.read_bytes()
    log.prompt("narwhal")
    log.save()
    server = serve()
    assert server.ids("narwhal") == ["s1"]
    log.path.write_bytes(backup)
    os.utime(log.path, (0, 0))

    assert (server.ids("narwhal"), server.ids("walrus")) == ([], ["s1"])


@pytest.mark.parametrize("level", [0, 1, 2], ids=["log", "session folder", "project folder"])
def test_a_forbidden_log_is_hidden_until_it_is_allowed_again(root, spawn, level):
    log = said(root, "private", "walrus", cwd="/srv/private")
    said(root, "open", "walrus")
    server = spawn(root, command=UNPRIVILEGED_SERVER).initialize()
    assert len(server.ids("walrus")) == 2

    with with_mode([log.path, *log.path.parents][level], 0):
        assert server.ids("walrus") == ["open"]
        assert server.search("walrus")["unreadable"] == 1
        assert all("Permission denied" in reason for reason in reasons(server).values())
    server.request("session/reconcile")
    assert len(server.ids("walrus")) == 2
    assert not reasons(server)
