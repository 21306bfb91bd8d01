"""Looks at what processes leave in files, and at what they do to them."""

import ctypes
import os
import struct
from contextlib import contextmanager, suppress

# From inotify(7).
OPENED = 0x20
CLOSED_UNWRITTEN = 0x10
CHANGED = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200
_EVENT = struct.Struct("iIII")


def beside(index, suffix):
    return index.with_name(index.name + suffix)


def size_of(*paths):
    total = 0
    for path in paths:
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def traces(folder, words):
    """Return the words that any file under the folder still holds.

    The index stores a word without the start that it shares with the one before, so only tails are looked for.
    """
    contents = []
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            contents.append(path.read_bytes())
    return {word for word in words if any(word[-12:].encode() in content for content in contents)}


@contextmanager
def recording(root, mask):
    """Yield a list that, after the block, has a `(path, mask)` for each event under the root by any process."""
    libc, events = ctypes.CDLL(None), []
    with open(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "rb", buffering=0) as stream:
        folders = [root, *filter(os.path.isdir, root.rglob("*"))]
        watches = {libc.inotify_add_watch(stream.fileno(), os.fsencode(folder), mask): folder for folder in folders}
        assert -1 not in watches, "The system has run out of file watches."
        yield events
        data = b"".join(iter(lambda: stream.read(1 << 20), None))
    position = 0
    while position < len(data):
        watch, happened, _, length = _EVENT.unpack_from(data, position)
        position += _EVENT.size + length
        assert watch != -1, "The kernel dropped events."
        events.append((watches[watch] / os.fsdecode(data[position - length : position].rstrip(b"\0")), happened))
