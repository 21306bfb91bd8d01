"""Reduces text to words that are parted by white space. Documents, queries and highlights all go through this.

ASCII letters keep their case here, since it shows where the parts of a name begin. ASCII, which is most of any
text, takes only table look-ups over its bytes, and keeps its length.
"""

import re
from functools import lru_cache
from itertools import pairwise

import numpy as np

from dsh_search_server.text.characters import fold_characters

_PROSE_LINE = 256
# Dashes, quotes, arrows and the lines of tables come by the thousand in tools' output. They are punctuation.
_NEEDS_FOLDING = np.ones(0x2600, bool)  # Its last entry stands for all higher code points.
_NEEDS_FOLDING[np.r_[0x2010:0x2017, 0x2018:0x2024, 0x2190:0x2194, 0x2500:0x25A0]] = False
_SHORT_RUN = 16
_BLOCK = 1 << 18  # Bounds the memory that a huge text takes.
_SPACE_FOR_PUNCTUATION = bytes(b if b > 127 or chr(b).isalnum() or chr(b) == "\n" else 32 for b in range(256))
_LANGUAGE_NAMES = (
    (ord("#"), re.compile(rb"#(?<=(?<![A-Za-z0-9])[CcFf]#)(?![A-Za-z])")),
    (ord("+"), re.compile(rb"\+\+(?<=(?<![A-Za-z0-9])[CcGg]\+\+)")),
)


def fold(text: str) -> bytes:
    return join_runs(fold_runs(text, run_bounds(text)))


def run_bounds(text: str) -> list[int]:
    """Return where each run of characters that need more than a look-up starts, and where it ends."""
    if text.isascii():
        return []
    needs = np.zeros(len(text) + 2, bool)
    for start in range(0, len(text), _BLOCK):
        points = np.frombuffer(text[start : start + _BLOCK].encode("utf-32-le"), "<u4")
        places = (points > 127).nonzero()[0]
        needs[start + 1 :][places] = _NEEDS_FOLDING.take(points.take(places), mode="clip")
    bounds: list[int] = (needs[1:] != needs[:-1]).nonzero()[0].tolist()
    return bounds


def fold_runs(text: str, bounds: list[int]) -> list[bytes]:
    """Return the runs, folded, at the odd places. At the even ones is the text between them, a byte a character.

    Line breaks stay. In prose, whose lines are whole paragraphs, each sentence gets a line.
    """
    plain = text.encode("ascii", "replace")
    if len(text.encode()) > _PROSE_LINE * (plain.count(b"\n") + 1):
        plain = plain.replace(b". ", b".\n")
    if not bounds:
        return [plain]
    runs = [plain[start:end] for start, end in pairwise([0, *bounds, len(plain)])]
    others = [text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
    runs[1::2] = [_fold_short_run(run) if len(run) < _SHORT_RUN else fold_characters(run) for run in others]
    return runs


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


_fold_short_run = lru_cache(maxsize=4096)(fold_characters)
