"""`dsh-search` as a person sees it, on a pseudo-terminal."""

import os
import re
import select
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress

import pytest
from apsw.unicode import text_width

from tests.support.client import eventually
from tests.support.logs import Log, said

pty = pytest.importorskip("pty")


class Terminal:
    def __init__(self, command, **variables):
        self._screen, terminal = pty.openpty()
        environment = os.environ | {"COLUMNS": "70", "TERM": "xterm", "NO_COLOR": ""} | variables
        self.process = subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment)
        os.close(terminal)

    def has_output(self):
        return select.select([self._screen], [], [], 0)[0]

    def read(self):
        shown = b""
        with suppress(OSError):  # Linux reports the end of a terminal so.
            while more := os.read(self._screen, 4096):
                shown += more
        os.close(self._screen)
        self.process.wait()
        return shown.decode()


def test_columns_line_up_for_wide_characters_and_the_match_stays_in_view(root, command):
    for session_id, title in (("a", "排查连接超时" * 8), ("b", "Birds")):
        log = Log(root, session_id)
        log.title(title)
        log.prompt("很长的开头" * 9 + " heron" + " and so on" * 30)
        log.save()
    lines = Terminal([*command, "heron"], NO_COLOR="1").read().splitlines()
    assert len({text_width(line[: line.index("/srv/shop")]) for line in lines[::2]}) == 1
    assert ["heron" in line for line in lines] == [False, True] * 2
    assert max(map(text_width, lines)) <= 70


def test_only_our_own_colours_reach_the_terminal(root, command):
    hostile = "\x1b]0;title\x07\x1b[2J\x9b2J\x08\u202e"
    log = Log(root, f"id{hostile}", cwd=f"/srv/{hostile}")
    log.title(f"t{hostile}")
    log.tool(f"heron{hostile}", name=f"n{hostile}")
    log.save()
    for arguments in (["-C", "2", "heron"], [], ["--show", "id"], ["--resume", "id"], ["--json", "heron"]):
        shown = Terminal([*command, *arguments]).read()
        assert re.sub(r"\x1b\[\d+m|\r\n", "", shown).isprintable(), arguments
    assert "\x1b[31m\x1b[1mheron" in Terminal([*command, "heron"]).read()


def test_a_first_index_shows_progress_and_ctrl_c_ends_it(root, index, command, run):
    run("--status")
    said(root, "s1", "heron")
    # A process that is busy with the index keeps the command at its progress bar for as long as we like.
    with closing(sqlite3.connect(f"{index}-lock", isolation_level=None)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        terminal = Terminal([*command, "heron"])

        def is_drawing():
            os.utime(f"{index}-lock")
            return terminal.has_output()

        eventually(is_drawing)
        terminal.process.send_signal(signal.SIGINT)
        shown = terminal.read()
    assert ("Indexing sessions" in shown, "Traceback" in shown, terminal.process.returncode) == (True, False, 130)
