"""`dsh-search` as a script sees it, through a pipe."""

import json
import os
import shlex
import subprocess
import time
from datetime import datetime

import pytest

from tests.support.logs import Log, said

DAY = 86_400_000


def places(run):
    return [line.split("\t")[0] for line in run.stdout.splitlines()]


def test_the_demo_has_hits_and_leaves_nothing_behind(run, tmp_path):
    found = run("--demo", "connection", "pool", defaults=True)
    assert (found.returncode, len(places(found))) == (0, 4)
    assert "内存泄漏" in run("--demo", "连接池", defaults=True).stdout
    assert list((tmp_path / "home").iterdir()) == []


def test_a_line_for_each_hit_and_the_exit_status_of_grep(root, run):
    log = Log(root, created=int(time.time() * 1000) - 3 * DAY - 9000)
    log.title("Birds")
    log.tool("a grey\nheron", "read")
    log.save()
    assert run("heron").stdout == "s1:2\tBirds\t/srv/shop\t3d ago\ttool-result:read\ta grey heron\n"
    assert run().stdout == "s1\tBirds\t/srv/shop\t3d ago\n"
    assert [run(*words).returncode for words in (["heron"], ["egret"], [" "], ["--no-such-flag"])] == [0, 1, 2, 2]


def test_json_is_the_result_of_the_server(root, run, serve):
    said(root, "s1", "😀 heron \x9b")
    assert json.loads(run("--json", "heron").stdout) == serve().search("heron")


def test_the_default_root_and_index(run, tmp_path, monkeypatch):
    empty = run("heron", defaults=True)
    assert (empty.returncode, f"no dsh history at {tmp_path / 'home/.dsh/sessions'}" in empty.stderr) == (1, True)
    said(tmp_path / "elsewhere/sessions", "s1", "heron")
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "elsewhere"))
    assert places(run("heron", defaults=True)) == ["s1:0"]
    assert len(list((tmp_path / "home").rglob("index-v*.sqlite3"))) == 1


def test_filters_order_and_limit(root, run, tmp_path):
    project = tmp_path / "project"
    (project / ".git").mkdir(parents=True)
    (project / "src").mkdir()
    said(root, "old", "heron", cwd=str(project), created=int(datetime(2025, 3, 9, 23).timestamp() * 1000))
    log = Log(root, "new", created=int(time.time() * 1000) - DAY)
    log.tool("heron", "grep")
    log.save()
    for arguments, expected in {
        "": "old:0 new:1",
        "--order newest": "new:1 old:0",
        "-n 1": "old:0",
        "--since 3d": "new:1",
        "--since '2 weeks ago'": "new:1",
        "--since 2025-03-09 --until 2025/3/9": "old:0",
        "--kind prompt --kind answer": "old:0",
        "--tool grep": "new:1",
        "--here": "old:0",
        "--cwd /srv": "new:1",
    }.items():
        assert places(run(*shlex.split(arguments), "heron", cwd=project / "src")) == expected.split(), arguments
    assert "such as 3d" in run("--since", "01/02/2024", "heron").stderr


def test_a_limit_may_span_pages(root, run):
    said(root, "s1", *["heron"] * 130)
    assert places(run("-s", "s1", "-n", 120, "-o", "oldest", "heron")) == [f"s1:{seq}" for seq in range(120)]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--kind answer herons", "filters hide every match"),
        ("--match all grey herons", "only loose matches"),
        ("grey herons", "only loose matches"),
        ("egret", "Nothing matches"),
        ("--since 1h", "filters hide every session"),
        ("-s s1 --kind answer heron", "filters hide every match"),
        ("--root /no/such/folder heron", "Cannot list the session root /no/such/folder"),
    ],
)
def test_a_poor_result_says_why(root, run, arguments, reason):
    said(root, "s1", "heron")
    assert reason in run(*arguments.split()).stderr


def test_a_unique_start_of_an_id_is_enough(root, run):
    said(root, "session-0a1b2c3d-1111-4222-8333-444455556666", "heron")
    said(root, "session-0a99", "heron")
    assert run("-s", "0a1", "heron").stdout.startswith("session-0a1b2c3d-")
    assert run("--resume", "0a1b2c3d:0").stdout.endswith("444455556666\n")
    assert "2 ids start with" in run("-s", "session-0a", "heron").stderr
    assert run("-s", "zz", "heron").returncode == 2


def test_the_conversation_around_a_hit_or_all_of_it(root, run):
    said(root, "s1", *[f"line {number}" for number in range(120)])

    def lines(*arguments):
        return [line.split()[1] for line in run(*arguments).stdout.splitlines() if line.startswith("    line")]

    assert lines("--show", "s1:7", "-C", 1) == lines("-C", 1, "line 7") == ["6", "7", "8"]
    assert lines("--show", "s1:0", "-C", 1) == ["0", "1"]
    assert lines("--show", "s1") == [str(number) for number in range(120)]


def test_the_resume_command_is_quoted_and_only_for_what_dsh_resumes(root, run):
    log = said(root, "a b;$(x)", "heron", cwd="/srv/it's here")
    log.fork("fork").save()
    expected = ["cd", "/srv/it's here", "&&", "dsh", "--profile", "headless", "--session-id", "a b;$(x)"]
    assert shlex.split(run("--resume", "a b").stdout) == expected
    refused = run("--resume", "fork")
    assert (refused.returncode, refused.stdout, "cannot resume a fork" in refused.stderr) == (2, "", True)


def test_status_names_unreadable_logs_and_rebuild_makes_a_new_file(root, index, run):
    said(root, "good", "heron")
    bad = said(root, "bad", "heron").path
    bad.write_bytes(b"garbage")
    assert "1 of the logs cannot be read" in run("heron").stderr
    assert f"{bad}: there is no zstd frame at byte 0" in run("--status").stdout
    before = index.stat().st_ino
    assert json.loads(run("--rebuild", "--json").stdout)["sessions"] == 1
    assert index.stat().st_ino != before


def test_a_history_in_a_newer_format_is_not_called_empty(root, run):
    said(root, "future", "heron", version=5)
    assert "format 5 is newer" in run("heron").stderr
    assert "format 5 is newer" in run("--show", "fut").stderr


def test_a_query_is_utf_8_even_in_an_ascii_locale(root, run):
    said(root, "s1", "连接池")
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert places(run("连接", env=ascii_locale)) == ["s1:0"]


def test_a_closed_pipe_ends_it_quietly(root, command):
    said(root, "s1", *["heron " * 200] * 500)
    read, write = os.pipe()
    os.close(read)
    ended = subprocess.run([*command, "--show", "s1"], stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (ended.returncode, ended.stderr) == (0, b"")
