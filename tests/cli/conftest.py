import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-c", "from dsh_search_server.cli.main import main; main()"]


@pytest.fixture
def command(root, index):
    return [*COMMAND, "--root", str(root), "--index", str(index)]


@pytest.fixture
def run(command):
    def run(*arguments, defaults=False, **options):
        program = COMMAND if defaults else command
        return subprocess.run([*program, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)

    return run
