"""Folds the characters beyond ASCII: width, case, accents and the two ways of writing Chinese."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Callable
from functools import cache

# These start a token that is one character: of a script that is written without spaces, and an emoji.
MARKER, EMOJI = "¤", "§"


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
_HAN = _edges((0x3400, 0x9FFF), (0x20000, 0x3FFFF))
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
    (0x1F3FB, 0x1F3FF),  # Skin tones
    (0xE0100, 0xE01EF),
)
# Letters whose accent Unicode does not take apart, and the apostrophe that it calls a letter.
_PLAIN = str.maketrans(
    dict(zip("øØłŁđĐħĦıʼ", "oOlLdDhHi ", strict=True)) | {"æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"}
)

# Normalizing would turn these into letters and digits of the word before.
_RAISED = re.compile("[™℠¹²³⁰⁴-⁹]")


def _is_in(edges: list[int], character: str) -> bool:
    return bisect(edges, ord(character)) % 2 == 1


def is_unspaced(character: str) -> bool:
    return _is_in(_UNSPACED, character)


@cache
def joins_previous(character: str) -> bool:
    """Tell whether a character is a mark on the one before it, or otherwise folds together with it."""
    first = unicodedata.normalize("NFKC", character)[0]
    return unicodedata.category(first)[0] == "M" or "\u1160" <= first <= "\u11ff" or "🏻" <= first <= "🏿"


@cache
def _simplifier() -> Callable[[str], str]:
    import opencc  # Late, since only Chinese text needs its tables.

    convert = opencc.OpenCC("tw2s").convert
    # Most characters stay as they are, and a few take two steps.
    return lambda character: character if (once := convert(character)) == character else str(convert(once))


def _is_emoji(character: str) -> bool:
    from apsw.unicode import is_extended_pictographic, is_regional_indicator

    return is_extended_pictographic(character) or is_regional_indicator(character)


def _fold_character(character: str) -> str:
    if character.isascii():
        return character
    if _is_in(_IGNORED, character):
        return ""
    if _is_in(_HAN, character):
        return f" {MARKER}{_simplifier()(character)} "
    if unicodedata.category(character)[0] in "SC" and _is_emoji(character):
        return f" {EMOJI}{character} "
    if unicodedata.category(character)[0] not in "LMN":
        return "\n" if character == "。" else " "
    bare = "".join(c for c in unicodedata.normalize("NFD", character) if not _is_in(_IGNORED, c))
    bare = unicodedata.normalize("NFC", bare).translate(_PLAIN)
    return bare if bare.isascii() else "".join(f" {MARKER}{c} " if is_unspaced(c) else c for c in bare.casefold())


class _Table(dict[int, str]):
    """It fills itself, and `str.translate` can read it at full speed."""

    def __missing__(self, point: int) -> str:
        folded = self[point] = _fold_character(chr(point))
        return folded


_TABLE = _Table()


def fold_characters(text: str) -> bytes:
    return unicodedata.normalize("NFKC", _RAISED.sub(" ", text)).translate(_TABLE).encode()
