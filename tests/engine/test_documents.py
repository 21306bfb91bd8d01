"""Which events become documents, with what text, in every log format."""

import pytest

from tests.support.logs import Log, said, text_block


@pytest.fixture(params=[(0, True), (0, False), (1, True), (2, True), (3, True), (4, True), (4, False)], ids=str)
def log(request, root):
    version, compressed = request.param
    return Log(root, version=version, compressed=compressed)


def described(engine, query, *fields):
    return [tuple(hit.get(name) for name in fields) for hit in engine.hits("s1", query, match="all", order="oldest")]


def test_a_turn_gives_one_document_for_each_event_with_text(log, start):
    log.event("turn/start", {"turn": "heron"})
    prompt = log.prompt("where is the heron")
    context = log.context("heron rules")
    log.title("where is the heron", source="fallback")
    title = log.title("Heron hunt")
    answer = log.answer("the heron is here", reasoning="a heron, surely")
    call = log.call("grep", pattern="heron")
    result = log.result("one heron found")
    todo = log.event("todo/write", {"todos": [{"content": "feed the heron", "status": "pending"}]})
    error = log.end_turn("error", error={"message": "heron refused", "code": "BIRD"})
    log.save()

    assert described(start(), "heron", "seq", "type", "kind", "surface", "tool") == [
        (prompt, "user/message", "prompt", "current", None),
        (context, "user/message", "context", "current", None),
        (title, "session/title", "title", "log-only", None),
        (answer, "assistant/message", "answer", "current", None),
        (call, "tool/call", "tool-call", "log-only", "grep"),
        (result, "tool/result", "tool-result", "current", "grep"),
        (todo, "todo/write", "todo", "log-only", None),
        (error, "turn/end", "error", "log-only", None),
    ]


def test_structure_streams_repeats_and_unknown_types_give_nothing(log, start):
    log.event("request/header", {"header": {"system": "heron"}})
    log.event("system/message", {"message": {"content": [text_block("heron")]}}, surfaceOp="append")
    log.event("assistant/chunk", {"chunk": {"text": "heron"}})
    log.event("plugin:birds", {"text": "heron", "content": [text_block("heron")]}, ignorable=True)
    log.event("job/registered", {"label": "heron"})
    block = {"type": "tool-call", "name": "bash", "arguments": '{"command": "heron"}'}
    log.event("assistant/message", {"message": {"content": [block]}, "stream": ["heron"]}, surfaceOp="append")
    log.answer("done")
    log.end_turn()
    log.save()

    engine = start()
    assert [engine.ids(word) for word in ("heron", "streamed", "completed", "done")] == [[], [], [], ["s1"]]


@pytest.mark.parametrize(
    ("event_type", "data", "kind"),
    [
        ("tool/ptc-dispatch-start", {"name": "bash", "arguments": {"argv": ["ls", {"in": "heron"}]}}, "tool-call"),
        ("tool/code-dispatch", {"name": "bash", "content": [text_block("heron")]}, "tool-result"),
        ("tool/call", {"name": "bash", "arguments": '{"command": "broken heron'}, "tool-call"),
        ("tool/result", {"content": [text_block("early heron")]}, "tool-result"),
        ("steering/message", {"message": {"content": [text_block("heron")]}}, "prompt"),
        ("user/message", {"content": [{"type": "file", "attachment": {"name": "heron.pdf"}}]}, "prompt"),
        ("user/message", {"source": {"kind": "user-question-reply"}, "content": [text_block("heron")]}, "prompt"),
        ("command/run", {"name": "review", "args": "heron"}, "prompt"),
        ("goal/change", {"goal": {"objective": "heron"}}, "prompt"),
        ("feedback/message-put", {"item": {"note": "heron"}}, "prompt"),
        ("llm/retry", {"failure": {"message": "heron"}}, "error"),
        ("turn/end", {"reason": {"kind": "aborted", "message": "heron"}}, "error"),
        ("compaction/end", {"error": "heron"}, "error"),
        ("team/task", {"task": {"subject": "a", "description": "heron"}}, "todo"),
        ("hook/result", {"stderrSummary": "heron"}, "context"),
        ("job/settled", {"label": "x", "detail": "heron"}, "context"),
        ("subagent/descriptor", {"label": "heron"}, "context"),
        ("deliverables/presented", {"files": [{"path": "out/heron.csv"}]}, "context"),
    ],
)
def test_rarer_carriers_of_text(root, start, event_type, data, kind):
    log = Log(root)
    log.event(event_type, data)
    log.save()
    assert described(start(), "heron", "type", "kind") == [(event_type, kind)]


def test_arguments_are_decoded_and_their_keys_left_out(log, start):
    log.call("write", file_path="a.txt", content="alpha\nbeta\t丹顶鹤", mode=644)
    log.save()
    engine = start()
    found = {word: bool(engine.ids(word, match="all")) for word in ("beta", "顶鹤", "644", "write", "nbeta", "content")}
    assert found == {"beta": True, "顶鹤": True, "644": True, "write": True, "nbeta": False, "content": False}


@pytest.mark.parametrize("reconcile_between", [False, True])
def test_an_inbox_entry_stands_only_until_it_becomes_a_message(log, start, reconcile_between):
    queued = log.queue(("a", "heron first"), ("b", "heron blocked"))
    engine = start()
    if reconcile_between:
        log.save()
        engine.request("session/reconcile")
    used = log.prompt("heron first", id="a")
    log.save()
    engine.request("session/reconcile")

    assert described(engine, "heron", "seq", "kind", "snippet") == [
        (queued, "prompt", "heron blocked"),
        (used, "prompt", "heron first"),
    ]
    assert described(engine, "first", "seq") == [(used,)]


def test_a_replacement_goes_by_place_on_the_surface_and_not_by_seq(log, start):
    prompt = log.prompt("heron 1")
    original = log.tool("heron long", "read")
    kept = log.answer("heron kept")
    last = log.prompt("heron last")
    pruned = log.result("heron short", call=original - 1, replaces=original)
    newer = log.prompt("heron newer")
    # The pruned copy's seq lies between these two, but it stands before them.
    summary = log.compact("heron summary", last, newer)
    log.save()

    engine = start()
    assert described(engine, "heron", "seq", "surface", "tool") == [
        (prompt, "current", None),
        (original, "shadowed", "read"),
        (kept, "current", None),
        (last, "shadowed", None),
        (pruned, "current", "read"),
        (newer, "shadowed", None),
        (summary, "current", None),
    ]
    assert described(engine, "summary", "kind", "snippet") == [("summary", "heron summary")]

    second = log.compact("heron again", pruned, kept)
    log.save()
    assert [seq for seq, surface in described(engine, "heron", "seq", "surface") if surface == "current"] == [
        prompt,
        summary,
        second,
    ]


def test_a_fork_answers_for_inherited_events_only_without_its_parent(log, start):
    log.prompt("heron")
    fork = log.fork("fork")
    fork.prompt("egret")
    log.save(), fork.save()

    engine = start()
    assert [engine.ids("heron"), engine.ids("heron", match="any"), engine.ids("egret")] == [["s1"], ["s1"], ["fork"]]
    assert engine.ids("heron", sessionFilter={"excludeIds": ["s1"]}) == ["fork"]
    assert len(engine.hits("fork", "heron")) == 1


def test_only_the_highest_generation_in_a_folder_counts(root, start):
    for version, word in ((0, "heron"), (4, "egret"), (3, "stork")):
        log = Log(root, version=version)
        log.prompt(word)
        log.save()
    engine = start()
    assert [engine.ids(word) for word in ("heron", "stork", "egret")] == [[], [], ["s1"]]


def test_the_keys_of_a_map_in_an_argument_are_text(root, start):
    log = Log(root)
    log.call("bash", command="make", env={"DATABASE_URL": "x"})
    log.save()
    assert start().ids("DATABASE_URL", match="all") == ["s1"]


def test_read_waits_for_its_own_log_during_a_first_index(root, start):
    said(root, "s1", *["some words " * 400] * 1500)
    assert start().request("session/read", sessionId="s1", seq=1499)["items"][0]["seq"] == 1499


def test_a_log_in_one_large_frame_is_found_and_read(root, start):
    log = Log(root)
    for number in range(3000):
        log.prompt(f"message n{number} " + "padding " * 60)
    log.save(per_frame=3000)
    [hit] = start().hits("s1", "n2999")
    assert (hit["seq"], hit["snippet"][:13]) == (2999, "message n2999")
