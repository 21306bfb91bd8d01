"""agentsview's search of all text, with a home of its own, on loopback, with telemetry and update checks off."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.peers.peer import PAGE, Peer, Search, run_installer

_VERSION = "0.46.1"
_LOOPBACK = "127.0.0.1"


class Agentsview(Peer):
    name = f"agentsview {_VERSION}"

    def install(self) -> None:
        if not (self.home / "bin/agentsview").exists():
            run_installer(sys.executable, "-m", "venv", self.home)
            run_installer(self.home / "bin/pip", "install", "--disable-pip-version-check", f"agentsview=={_VERSION}")

    def build(self, root: Path, data: Path) -> None:
        with self._start(root, data, "sync") as process:
            if process.wait():
                raise subprocess.CalledProcessError(process.returncode, "agentsview sync")

    @contextmanager
    def searching(self, root: Path, data: Path) -> Iterator[Search]:
        with socket.create_server((_LOOPBACK, 0)) as probe:
            port = probe.getsockname()[1]
        options = ("--host", _LOOPBACK, "--port", str(port), "--no-browser", "--no-sync", "--no-update-check")
        with self._start(root, data, "serve", *options) as process, closing(HTTPConnection(_LOOPBACK, port)) as http:

            def search(query: str) -> int:
                params = {"pattern": query, "limit": PAGE, "include_one_shot": "true", "include_automated": "true"}
                http.request("GET", f"/api/v1/search/content?{urlencode(params)}")
                return len(json.load(http.getresponse())["matches"] or ())

            try:
                while not http.sock and process.poll() is None:
                    time.sleep(0.1)
                    with suppress(ConnectionRefusedError):
                        http.connect()
                yield search
            finally:
                process.terminate()

    def _start(self, root: Path, data: Path, *arguments: str) -> "subprocess.Popen[bytes]":
        environment = {
            "PATH": os.defpath,
            "HOME": str(data),
            "DSH_HOME": str(data / "dsh"),
            "DEEPSEEK_HARNESS_SESSIONS_DIR": str(root),
            "AGENTSVIEW_DATA_DIR": str(data / "agentsview"),
            "AGENTSVIEW_NO_DAEMON": "1",
            "AGENTSVIEW_TELEMETRY_ENABLED": "0",
            "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
        }
        command = [str(self.home / "bin/agentsview"), *arguments]
        return subprocess.Popen(command, env=environment, cwd=data, stdout=subprocess.DEVNULL)
