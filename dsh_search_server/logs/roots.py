"""A session root, and whether it can be listed now."""

import os
from collections.abc import Iterable
from typing import NamedTuple, Self

RootIdentity = tuple[int, int]
MISSING: RootIdentity = (0, 0)


def resolve(path: str | os.PathLike[str]) -> str:
    return os.path.realpath(os.path.expanduser(path))


class Root(NamedTuple):
    path: bytes
    may_be_missing: bool = False

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> Self:
        return cls(os.fsencode(resolve(path)))

    @classmethod
    def default(cls) -> Self:
        home = os.environ.get("DSH_HOME", "").strip() or "~/.dsh"
        return cls.at(os.path.join(home, "sessions"))._replace(may_be_missing=True)

    def identify(self) -> RootIdentity | OSError:
        """Return a value that changes when the folder is swapped for another, or why it cannot be listed."""
        try:
            os.scandir(self.path).close()
            status = os.stat(os.path.join(self.path, b"."))  # The dot asks for the right to enter.
        except OSError as error:
            return MISSING if self.may_be_missing and isinstance(error, FileNotFoundError) else error
        return status.st_dev, status.st_ino

    def holds(self, path: bytes) -> bool:
        return path.startswith(os.path.join(self.path, b""))

    def owns(self, folder: bytes) -> bool:
        """Tell whether a session folder is this root's own, and not that of a root mounted inside it."""
        return os.path.dirname(os.path.dirname(folder)) == self.path


def listable(roots: Iterable[Root]) -> dict[Root, RootIdentity]:
    return {root: identity for root in roots if not isinstance(identity := root.identify(), OSError)}
