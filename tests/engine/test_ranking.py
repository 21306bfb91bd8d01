"""What comes first. In each case the session that should lose is the newer one."""

import pytest

from tests.support.logs import EPOCH, Log, said

PADDING = " and so on" * 200


def write(root, **sessions):
    for age, (session_id, fill) in enumerate(sessions.items()):
        log = Log(root, session_id, created=EPOCH + age * 10**7)
        fill(log)
        log.save()
    return list(sessions)


def test_the_order_of_relevance(root, start):
    expected = write(
        root,
        short=lambda log: log.answer("a stale lock"),
        long=lambda log: log.prompt("a stale lock" + PADDING),
        reasoning=lambda log: log.answer("yes", reasoning="a stale lock"),
        tool=lambda log: log.tool("stale lock " * 3),
        scattered=lambda log: log.prompt("the lock is stale"),
        context=lambda log: log.context("stale lock"),
        scattered_tool=lambda log: log.tool("lock went stale"),
        earlier_search=lambda log: log.tool("a stale lock", command="dsh-search stale lock"),
    )
    assert start().ids("stale lock") == expected


def test_ties_go_to_the_newer_event_and_then_the_lower_id_and_seq(root, start):
    for session_id, time in (("b", EPOCH + 5), ("a", EPOCH + 5), ("c", EPOCH + 9), ("d", EPOCH + 1)):
        log = Log(root, session_id)
        log.prompt("lock lock lock" if session_id == "d" else "lock", time=time)
        log.prompt("lock", time=time)
        log.save()
    items = start().search("lock")["items"]
    assert [(item["session"]["id"], item["bestMatch"]["seq"]) for item in items] == [(name, 0) for name in "cabd"]


@pytest.mark.parametrize("query", ["quota exceeded", "why was our quota exceeded last night"])
def test_noise_does_not_push_out_the_conversation(root, start, query):
    def giant(log):
        for number in range(300):
            log.tool(f"row {number}: quota exceeded" + PADDING)
            log.answer("last night" if number % 2 else "our quota" + PADDING)

    write(
        root,
        conversation=lambda log: log.prompt("the upload quota exceeded its cap last night"),
        giant=giant,
        dump=lambda log: log.tool("quota exceeded\n" * 500),
        boilerplate=lambda log: [log.context("Report any quota exceeded error.") for _ in range(20)],
        shell_search=lambda log: log.tool("quota exceeded its cap", command=f"cd /x && dsh-search {query}"),
        tool_search=lambda log: log.tool("quota exceeded its cap last night", "session_search", query=query),
    )
    assert start().ids(query)[0] == "conversation"


def test_work_on_this_project_is_not_taken_for_a_search(root, start):
    expected = write(
        root,
        project=lambda log: log.tool("heron", command="cd ~/dsh-search && ls ../dsh-search-server"),
        context=lambda log: log.context("heron"),
    )
    assert start().ids("heron") == expected


def test_a_pasted_error_finds_the_output_that_holds_it(root, start):
    error = "Traceback:\n  File \"/app/db.py\", line 88, in connect\nOSError: [Errno 111] can't reach 'db:5432'"
    write(
        root,
        output=lambda log: log.tool(PADDING + "\n" + error),
        chatter=lambda log: log.prompt("can't reach the db, is the file or line in the traceback wrong?"),
    )
    engine = start()
    assert (engine.search(error)["match"], engine.ids(error)) == ("all", ["output"])
    assert engine.ids(error.replace("88", "91"))[0] == "output"


def test_auto_prefers_a_loose_conversation_to_words_scattered_in_a_dump(root, start):
    write(
        root,
        conversation=lambda log: log.prompt("we are rotating the signing keys"),
        dump=lambda log: log.tool("rotate" + PADDING + " key" + PADDING + " signing"),
    )
    result = start().search("rotate signing key")
    assert (result["match"], [item["session"]["id"] for item in result["items"]]) == ("any", ["conversation", "dump"])


def test_in_any_a_rare_word_outweighs_common_ones(root, start):
    said(root, "rare", "zeppelin")
    for number in range(20):
        said(root, f"common{number}", "server error", created=EPOCH + 10**7)
    assert start().ids("zeppelin server error", match="any")[0] == "rare"


@pytest.mark.parametrize("typed", ["session-0a1b2c3d-1111-4222-8333-444455556666", "0a1b2c3d", " 0A1B2C3D-11 "])
def test_an_id_puts_its_session_first(root, start, typed):
    session_id = "session-0a1b2c3d-1111-4222-8333-444455556666"
    said(root, session_id, "first words", "later words")
    said(root, "mention", f"see {session_id} and 0a1b2c3d-11")
    first, second = start().search(typed)["items"]
    assert (first["session"]["id"], second["session"]["id"]) == (session_id, "mention")
    assert (first["bestMatch"]["snippet"], first["bestMatch"]["highlights"]) == ("first words", [])
