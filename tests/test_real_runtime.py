"""One conversation with the real dsh runtime, followed from its feed to its log and through a restart."""

import pytest

from tests.support.runtime import real_runtime

PROMPT, ANSWER = "Why does the nightly export stall?", "The vacuum job holds its lock until dawn."


@pytest.fixture
def root(tmp_path):
    (sessions := tmp_path / "dsh" / ".dsh" / "sessions").mkdir(parents=True)
    return sessions


def only_item(server, query):
    (item,) = server.search(query, match="all")["items"]
    return item["session"], item["bestMatch"]


def test_a_word_is_found_live_then_in_the_log_then_after_a_restart(serve, root):
    server = serve()
    server.request("session/unmount", root=str(root))  # Only the feed can supply the first hit.
    server.request("session/open", sessionId="export")

    def forward(notification):
        if notification.method == "session.event":
            payload = notification.payload
            server.request("session/append", sessionId=payload["sessionId"], events=[payload["event"]])

    with real_runtime(root.parents[1], ANSWER) as harness:
        assert harness.run(PROMPT, session_id="export", on_notification=forward).final_response == ANSWER
        session, live_hit = only_item(server, "vacuum")
        assert (session["id"], session["live"], session["persisted"]) == ("export", True, False)
        assert (live_hit["kind"], live_hit["snippet"]) == ("answer", ANSWER)
        assert [hit["kind"] for hit in server.hits("export", PROMPT, match="phrase")] == ["prompt"]

    server.request("session/mount", root=str(root))
    session, hit = only_item(server, "vacuum")
    assert (session["live"], session["persisted"], hit) == (True, True, live_hit)
    assert session["cwd"] == str(root.parents[1].resolve() / "project")

    server.request("session/close", sessionId="export")
    (log,) = root.glob("*/export/session.v4.jsonl.zstd")
    session, hit = only_item(server, "vacuum")
    assert (session["live"], session["path"], hit) == (False, str(log), live_hit)

    server.close()
    restarted = serve()
    assert only_item(restarted, "vacuum") == (session, live_hit)
    counts = restarted.request("session/status")["lastReconcile"]
    assert counts == {"added": 0, "updated": 0, "removed": 0, "unchanged": 1, "unreadable": 0}
