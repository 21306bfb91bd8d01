"""The `dsh-search-server` command."""

import argparse
import gc
import json
import logging
import os
import sys

from dsh_search_server import __version__


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="dsh-search-server", description="Serve searches of dsh conversations as JSON-RPC on stdio."
    )
    parser.add_argument(
        "--root", action="append", metavar="DIR", help="a session root; may be repeated (default: dsh's own)"
    )
    parser.add_argument("--index", metavar="FILE", help="the index file (default: in your cache folder)")
    parser.add_argument("--stdio", action="store_true", help="accepted because editors add it")
    parser.add_argument("--clientProcessId", help=argparse.SUPPRESS)
    parser.add_argument("--verbose", action="store_true", help="log details to stderr")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument("--schema", action="store_true", help="print the protocol's JSON Schema and exit")
    arguments = parser.parse_args()
    if arguments.schema:
        from dsh_search_server.server.schema import protocol_schema

        print(json.dumps(protocol_schema(), indent=2))
        return

    # Keep the real pipes for the protocol, so that no stray print or child process can touch them.
    parent, requests, replies = os.getppid(), open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    logging.basicConfig(format="dsh-search-server: %(message)s")
    logging.getLogger("dsh_search_server").setLevel(logging.DEBUG if arguments.verbose else logging.INFO)
    logging.getLogger("pygls").setLevel(logging.CRITICAL)  # Its messages quote params and results.
    # A search gives up the GIL at every statement, and must get it back quickly from indexing.
    sys.setswitchinterval(0.0005)

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # We need none of the threads that numpy would start.
    gc.disable()  # Imports make many objects and next to no garbage.
    from dsh_search_server.server.server import SearchServer

    server = SearchServer(arguments.root, arguments.index)
    gc.freeze()
    gc.enable()
    gc.set_threshold(20_000)
    # The thread that reads stdin cannot be woken, so the interpreter must not wait for it.
    os._exit(server.serve(requests, replies, parent))
