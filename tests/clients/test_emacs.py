import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.clients.history import EXAMPLES, ODD_LINES, RECENT, ROUTINE, WIDE, add_newcomer
from tests.support.client import eventually

PACKAGE = EXAMPLES / "emacs" / "dsh-search.el"
LIST, CONVERSATION = '(view "*dsh-search*")', '(view "*dsh-conversation*")'
RECONCILE = "(jsonrpc-request (dsh-search--server) :session/reconcile (make-hash-table) :timeout 60)"


@pytest.fixture
def emacs(require, remote, arguments):
    require("emacs")
    emacs = remote("emacs", "-Q", "--batch", "-l", PACKAGE, "-l", Path(__file__).with_name("remote.el"))
    emacs(f"(setq dsh-search-command (append dsh-search-command '({' '.join(map(json.dumps, arguments))})))")
    emacs(RECONCILE)
    return emacs


def titles(emacs):
    return [line.split("  ")[0] for line in emacs(LIST)["lines"] if not line.startswith(" ")]


def search(emacs, query):
    """Type a query into the minibuffer, and accept the first hit."""
    keys = " ".join("SPC" if key == " " else key for key in query)
    assert emacs(f"(press {json.dumps(f'M-x dsh-search RET {keys} RET')})") is None


def test_lists_recent_sessions_and_visits_one(emacs):
    emacs('(dsh-search "")')
    eventually(lambda: titles(emacs) == RECENT[:40])
    assert emacs(LIST)["header"] == "40+ sessions"
    emacs('(press "n n n p RET")')
    assert emacs(CONVERSATION)["lines"][0].startswith(ROUTINE[0])


def test_highlights_chinese_after_emoji_and_opens_at_the_hit(emacs):
    search(emacs, "连接池 exhausted")
    assert emacs(LIST)["marked"] == emacs(CONVERSATION)["marked"] == ["连接池", "exhausted"]
    assert emacs(CONVERSATION)["cursor"] == WIDE


def test_each_keystroke_cancels_the_request_before_it(emacs, sent):
    search(emacs, "exhau")
    assert titles(emacs) == ["Wide text"]
    eventually(lambda: [params["query"] for params in sent("session/search")][:3] == ["e", "ex", "exh"])
    assert len({params["id"] for params in sent("$/cancelRequest")}) >= 4


def test_file_variables_and_format_strings_stay_text(emacs, tmp_path):
    search(emacs, "trap")
    assert titles(emacs) == [RECENT[1]]
    assert len(emacs(LIST)["lines"]) == 2
    assert set(ODD_LINES) <= set(emacs(CONVERSATION)["lines"])
    assert not (tmp_path / "ran").exists()


def test_pages_past_a_stale_cursor(emacs, root):
    emacs('(dsh-search "ferns")')
    eventually(lambda: titles(emacs) == ROUTINE[:40])
    emacs("(cancel-function-timers 'dsh-search--catch-up)")  # No refresh, so that the cursor is left to go stale.
    eventually(lambda: not emacs("dsh-search--pending"))
    add_newcomer(root)
    emacs(RECONCILE)
    emacs('(press "38*n")')
    eventually(lambda: titles(emacs) == ["Untitled", *ROUTINE])
    assert emacs(LIST)["cursor"].startswith(ROUTINE[38])


def test_follows_changes_on_disk(emacs, root):
    emacs('(dsh-search "")')
    eventually(lambda: titles(emacs) == RECENT[:40])
    add_newcomer(root)
    eventually(lambda: titles(emacs)[:2] == ["Untitled", "Wide text"])


def test_says_when_there_is_nothing_to_show(emacs):
    assert emacs('(press "M-x dsh-search RET zzz RET")') == "No session to show"
    assert emacs(LIST)["header"] == "0 sessions"


def test_compiles_without_warnings(require, tmp_path):
    require("emacs")
    strict = "(setq byte-compile-error-on-warn t)"
    command = ["emacs", "-Q", "--batch", "--eval", strict, "-f", "batch-byte-compile", shutil.copy(PACKAGE, tmp_path)]
    compiled = subprocess.run(command, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr
