"""Blanks base64 and similar data, which nobody searches for and which would swell the index."""

import re
import string

_ALPHABET = (string.ascii_letters + string.digits + "+/_-").encode()
_IN_ALPHABET = bytes(ord("x") if byte in _ALPHABET else ord(" ") for byte in range(256))
_SHORTEST_ROW = 60
# One unbroken run, or rows as PEM and MIME wrap them.
_ROWS = re.compile(rb"[A-Za-z0-9+/_-]{60,}(?:\s{1,2}[A-Za-z0-9+/_-]{60,})*")
_LOWER, _UPPER = string.ascii_lowercase.encode(), string.ascii_uppercase.encode()


def _is_blob(run: bytes) -> bool:
    """Hashes, paths and long names stay: they are short, or far from an even mix of the two cases."""
    if len(run) < 200:
        return False
    upper, lower = (1 - len(run.translate(None, letters)) / len(run) for letters in (_UPPER, _LOWER))
    return (upper > 0.25 and lower > 0.15) or (len(run) > 512 and run.isalnum())


def blank_blobs(raw: bytes) -> bytes:
    """Return text of the same length, with spaces where blobs were."""
    if len(raw) < 200:
        return raw
    classes = raw.translate(_IN_ALPHABET)
    kept: list[bytes] = []
    copied = position = 0
    while (start := classes.find(b"x" * _SHORTEST_ROW, position)) >= 0 and (rows := _ROWS.match(raw, start)):
        position = rows.end()
        if _is_blob(rows[0]):
            kept += raw[copied:start], b" " * (position - start)
            copied = position
    return b"".join([*kept, raw[copied:]])
