"""What the benchmark needs of an engine."""

import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

PAGE = 20
# Runs a query and returns the number of results on its first page.
Search = Callable[[str], int]


class Unavailable(Exception):
    pass


class Peer(ABC):
    name: str

    def __init__(self, home: Path) -> None:
        """`home` keeps the installation between runs."""
        self.home = home

    @abstractmethod
    def install(self) -> None:
        """Raise `Unavailable` if it cannot be done."""

    @abstractmethod
    def build(self, root: Path, data: Path) -> None:
        """Index the root, from nothing, into the folder `data`."""

    @abstractmethod
    def searching(self, root: Path, data: Path) -> AbstractContextManager[Search]: ...


def run_installer(*command: str | Path) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except OSError as error:
        raise Unavailable(f"{Path(command[0]).name}: {error.strerror}") from error
    except subprocess.CalledProcessError as error:
        raise Unavailable(f"{Path(command[0]).name}: {' '.join(error.stderr.split())[-200:]}") from error
