"""Reduces text to words: width and accents go, and punctuation becomes spaces.

ASCII letters keep their case here, since it shows where the parts of a name begin. ASCII text, which
is most text, takes only table look-ups over its bytes.
"""

import re
import unicodedata
from bisect import bisect
from collections.abc import Callable
from typing import TypeVar

from dsh_search_server.text.blobs import blank_blobs

# Starts each one-character token of a script without spaces. FTS5 indexes every token's first character
# again for prefix searches; sharing one keeps these tokens from being stored twice.
MARKER = "¤"


def _edges(*ranges: tuple[int, int]) -> list[int]:
    return [edge for first, last in ranges for edge in (first, last + 1)]


_UNSPACED = _edges(
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1100, 0x11FF),  # Hangul letters
    (0x1780, 0x17FF),  # Khmer
    (0x2E80, 0x9FFF),  # Kana, Bopomofo, Han
    (0xA960, 0xA97F),  # Hangul letters
    (0xAC00, 0xD7FF),  # Hangul syllables
    (0xF900, 0xFAFF),  # Han
    (0x1AFF0, 0x1B16F),  # Kana
    (0x20000, 0x3FFFF),  # Han
)
# Marks that do not change a word. All others do: Thai tones, kana voicing, Indic vowels.
_IGNORED = _edges(
    (0x00AD, 0x00AD),  # Soft hyphen
    (0x0300, 0x036F),  # Accents
    (0x0591, 0x05BD),  # Hebrew points
    (0x05C1, 0x05C2),
    (0x064B, 0x065F),  # Arabic vowels
    (0x1AB0, 0x1AFF),  # Accents
    (0x1DC0, 0x1DFF),
    (0x200C, 0x200D),  # Joiners
    (0x2060, 0x2060),
    (0x20D0, 0x20FF),  # Keycaps and other marks for symbols
    (0xFE00, 0xFE0F),  # Variation selectors
    (0xFE20, 0xFE2F),
    (0xE0100, 0xE01EF),
)
# Letters whose accent Unicode does not take apart, and the apostrophe that it calls a letter.
_PLAIN = str.maketrans(
    dict(zip("øØłŁđĐħĦıʼ", "oOlLdDhHi ", strict=True)) | {"æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"}
)

FOREIGN = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")  # Spelled so, `re` skips quickly to the first.
# Normalizing would turn these into letters and digits of the word before.
_RAISED = re.compile("[™℠¹²³⁰⁴-⁹]")
_SPACE_FOR_PUNCTUATION = bytes(b if b > 127 or chr(b).isalnum() or chr(b) == "\n" else 32 for b in range(256))
# The symbol comes first in each pattern so that the scan for it is a fast one.
_LANGUAGE_NAMES = (
    (ord("#"), re.compile(rb"#(?<=(?<![A-Za-z0-9])[CcFf]#)(?![A-Za-z])")),
    (ord("+"), re.compile(rb"\+\+(?<=(?<![A-Za-z0-9])[CcGg]\+\+)")),
)

K = TypeVar("K")
V = TypeVar("V")


class Memo(dict[K, V]):
    """A table that fills itself, and that `str.translate` can read at full speed."""

    def __init__(self, compute: Callable[[K], V]) -> None:
        self._compute = compute

    def __missing__(self, key: K) -> V:
        value = self[key] = self._compute(key)
        return value


def is_unspaced(character: str) -> bool:
    return bisect(_UNSPACED, ord(character)) % 2 == 1


def _fold_character(character: str) -> str:
    if character.isascii():
        return character
    if bisect(_IGNORED, ord(character)) % 2:
        return ""
    if unicodedata.category(character)[0] not in "LMN":
        return " "
    bare = "".join(c for c in unicodedata.normalize("NFD", character) if not bisect(_IGNORED, ord(c)) % 2)
    bare = unicodedata.normalize("NFC", bare).translate(_PLAIN)
    return bare if bare.isascii() else bare.casefold()


_LETTERS: Memo[int, str] = Memo(lambda point: _fold_character(chr(point)))
_TOKENS: Memo[int, str] = Memo(
    lambda point: "".join(f" {MARKER}{c} " if is_unspaced(c) else c for c in _LETTERS[point])
)


def fold_foreign(run: str) -> str:
    return unicodedata.normalize("NFKC", _RAISED.sub(" ", run)).translate(_LETTERS)


def _fold(text: str, table: Memo[int, str]) -> bytes:
    if not text.isascii():
        text = FOREIGN.sub(lambda run: unicodedata.normalize("NFKC", run[0]).translate(table), _RAISED.sub(" ", text))
    raw = blank_blobs(text.encode())
    folded = raw.translate(_SPACE_FOR_PUNCTUATION)
    for symbol, name in _LANGUAGE_NAMES:
        if symbol in raw and name.search(raw):
            patched = bytearray(folded)
            for found in name.finditer(raw):
                patched[found.start() : found.end()] = found[0]
            folded = bytes(patched)
    return folded


def fold(text: str) -> bytes:
    """Fold for highlighting: nearly every character gives exactly one, so offsets carry over."""
    return _fold(text, _LETTERS)


def fold_to_tokens(text: str) -> bytes:
    """Fold for FTS5: spaces part all tokens, and each character of an unspaced script is a token."""
    folded = _fold(text, _TOKENS).replace(b"#", b"# ")
    return folded.replace(b"++", b"++ ") if ord("+") in folded else folded
