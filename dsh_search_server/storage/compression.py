"""Blobs of the index. Their checksum shows a lost page, which SQLite does not notice at the end of a long value."""

import threading
from collections.abc import Callable

import zstandard

from dsh_search_server.storage.damage import Damage


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.decompress = zstandard.ZstdDecompressor().decompress


_own = _PerThread()


def compressor() -> Callable[[bytes], bytes]:
    return zstandard.ZstdCompressor(1, write_checksum=True).compress


def decompress(blob: bytes) -> bytes:
    try:
        return _own.decompress(blob)
    except (zstandard.ZstdError, TypeError, MemoryError) as error:
        raise Damage("a blob is garbled") from error
