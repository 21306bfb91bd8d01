"""Reduces text to words that are parted by white space. Documents, queries and highlights all go through this.

ASCII letters keep their case here, since it shows where the parts of a name begin. ASCII, which is most of any
text, takes only table look-ups over its bytes, and keeps its length.
"""

import re
from functools import lru_cache
from itertools import chain, pairwise

from dsh_search_server.text.characters import fold_characters

_PROSE_LINE = 256
# `re` is several times faster at finding one fixed byte than any of a set.
_MARK_NON_ASCII = bytes(128) + b"x" * 128
_MARKED_RUN = re.compile(b"xx*")
_SHORT_RUN = 48
_SPACE_FOR_PUNCTUATION = bytes(b if b > 127 or chr(b).isalnum() or chr(b) == "\n" else 32 for b in range(256))
_LANGUAGE_NAMES = (
    (ord("#"), re.compile(rb"#(?<=(?<![A-Za-z0-9])[CcFf]#)(?![A-Za-z])")),
    (ord("+"), re.compile(rb"\+\+(?<=(?<![A-Za-z0-9])[CcGg]\+\+)")),
)


def fold(text: str) -> bytes:
    return join_runs(fold_runs(split_runs(text)))


def split_runs(text: str) -> list[bytes]:
    """Return the text's UTF-8 in runs: ASCII at the even places, and all else at the odd ones.

    Line breaks stay. In prose, whose lines are whole paragraphs, each sentence gets a line.
    """
    raw = text.encode()
    if len(raw) > _PROSE_LINE and len(raw) > _PROSE_LINE * (raw.count(b"\n") + 1):
        raw = raw.replace(b". ", b".\n")
    if len(raw) == len(text):
        return [raw]
    cuts = chain.from_iterable(map(re.Match.span, _MARKED_RUN.finditer(raw.translate(_MARK_NON_ASCII))))
    return [raw[start:end] for start, end in pairwise([0, *cuts, len(raw)])]


def fold_runs(runs: list[bytes]) -> list[bytes]:
    folded = runs.copy()
    folded[1::2] = [_fold_short_run(run) if len(run) < _SHORT_RUN else _fold_run(run) for run in runs[1::2]]
    return folded


def join_runs(folded_runs: list[bytes]) -> bytes:
    """Join the runs, with spaces in place of ASCII punctuation."""
    raw = b"".join(folded_runs)
    folded = raw.translate(_SPACE_FOR_PUNCTUATION)
    for symbol, name in _LANGUAGE_NAMES:
        if symbol in raw and (found := list(name.finditer(raw))):
            patched = bytearray(folded)
            for match in found:
                patched[match.start() : match.end()] = match[0]
            folded = bytes(patched)
    return folded


def _fold_run(run: bytes) -> bytes:
    return fold_characters(run.decode())


_fold_short_run = lru_cache(maxsize=4096)(_fold_run)
