import json
import os
import shlex
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.clients.history import write_history
from tests.support.client import SERVER


@pytest.fixture
def require():
    """A developer may lack a program; CI has installed them all, so there a missing one is a failure."""

    def check(name, is_present=None):
        if not (shutil.which(name) if is_present is None else is_present):
            (pytest.fail if "CI" in os.environ else pytest.skip)(f"{name} is not installed; see .ci/install-clients")

    return check


@pytest.fixture(autouse=True)
def sent(tmp_path, monkeypatch, require):
    """Put this checkout's server on PATH, behind `tee`. Returns a function: the params sent so far for a method."""
    require("bash")
    program, record = tmp_path / "bin" / "dsh-search-server", tmp_path / "sent"
    program.parent.mkdir()
    record.touch()
    tee = f"tee -a {shlex.quote(str(record))} 2>/dev/null"
    program.write_text(f'#!/usr/bin/env bash\nexec {shlex.join(SERVER)} "$@" < <({tee})\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)

    def params_of(method):
        bodies = [frame.partition(b"\r\n\r\n")[2] for frame in record.read_bytes().split(b"Content-Length:")]
        return [
            message.get("params")
            for message in map(json.loads, filter(None, bodies))
            if message.get("method") == method
        ]

    return params_of


@pytest.fixture
def arguments(root, index):
    """The server's arguments for the history that every client is tried on."""
    write_history(root)
    return ["--root", str(root), "--index", str(index)]


@pytest.fixture
def remote(tmp_path):
    """Start an editor that reads one expression a line and answers in JSON. Returns the function that asks it."""
    with ExitStack() as stack:

        def start(*command):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            editor = stack.enter_context(subprocess.Popen(command, **pipes, cwd=tmp_path, encoding="utf-8"))
            stack.callback(editor.kill)

            def evaluate(expression):
                print(expression, file=editor.stdin, flush=True)
                return json.loads(editor.stdout.readline())

            return evaluate

        yield start
