"""LSP's base protocol: a header with `Content-Length`, a blank line, and that many bytes."""

from collections.abc import Iterator
from typing import BinaryIO

MAX_MESSAGE = 64 << 20
_MAX_HEADER_LINES = 32
_MAX_HEADER_LINE = 1024
# A length that no client can mean. Skipping that many bytes would swallow every later request.
_ABSURD_LENGTH = 1 << 31


class FramingError(Exception):
    """There is no telling where the next message starts."""


def read_messages(stream: BinaryIO) -> Iterator[bytes | None]:
    """Yield each body until the stream ends. None stands for one that is over the limit, and is skipped."""
    while (length := _content_length(stream)) is not None:
        if length > MAX_MESSAGE:
            yield None
            if length > _ABSURD_LENGTH:
                raise FramingError("Content-Length is absurdly large")
            while length and (skipped := len(stream.read(min(length, 1 << 20)))):
                length -= skipped
        elif len(body := stream.read(length)) == length:
            yield body


def _content_length(stream: BinaryIO) -> int | None:
    length = None
    for _ in range(_MAX_HEADER_LINES):
        line = stream.readline(_MAX_HEADER_LINE)
        if not line:
            return None
        name, colon, value = line.strip().lower().partition(b":")
        if not name and length is not None:
            return length
        if name and not (colon and line.endswith(b"\n") and name.replace(b"-", b"").isalnum()):
            raise FramingError("a header line is malformed, perhaps after a wrong Content-Length")
        if name == b"content-length":
            if not value.strip().isdigit():
                raise FramingError("Content-Length is not a number")
            length = int(value)
    raise FramingError("a message has no Content-Length")


def write_message(stream: BinaryIO, body: bytes) -> None:
    stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    stream.flush()
