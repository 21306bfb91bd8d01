"""Search the demo history through an installed server's stdio. The argument is the server's path."""

import runpy
import sys
from importlib.resources import files
from pathlib import Path

package = files("dsh_search_server")
assert package.joinpath("py.typed").is_file()
Client = runpy.run_path(str(Path(__file__).parents[1] / "tests/support/client.py"))["Client"]
with Client("--root", package / "demo", "--index", "index.sqlite3", command=sys.argv[1:]) as client:
    assert len(client.initialize().ids("connection pool")) == 4
