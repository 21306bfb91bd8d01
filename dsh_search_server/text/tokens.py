"""The two readings of a folded text: with names whole, and with names in parts.

A name is a word with parts, such as `parseHeader` or `TS2345`. The index holds the whole text in the first reading,
and then the lines that have a name in the second.
"""

import re
from bisect import bisect_left
from functools import lru_cache
from itertools import pairwise

from dsh_search_server.text.characters import EMOJI, MARKER
from dsh_search_server.text.folding import fold

Span = tuple[int, int]

# Parts are sought in the text's shape, since a pattern that starts with one fixed character is several times faster.
_SHAPE = bytes(
    ord("s" if c == "s" else "a" if c.islower() else "A" if c.isupper() else "0" if c.isdigit() else " ")
    if c not in "+#"
    else ord("#")
    for c in map(chr, range(128))
).ljust(256)
# `parseHeader`, `XMLHttp` and `base64URL`, but not `URLs`.
_CAPITAL = re.compile(rb"A(?<! A)(?:(?<=[as]A)|(?<=[A0]A)(?=a|s[as])|(?<=[as]0A)|(?<=[as]00A)|(?<=[as]000A))")
_DIGITS_AFTER_LETTERS = re.compile(rb"0(?<=[Aas]0)0*+(?![Aas])")
_AFTER_SYMBOL = re.compile(rb"#(?=[Aas0])")  # `C++20`
# From this length on, only the lines that hold a name are read in parts; all of them would double the index.
_LONG_TEXT = 256
# No query has this token, so no phrase can run across it.
_GAP = b" %b " % MARKER.encode()
EMOJI_TOKEN = re.compile(rb"%b\S+" % EMOJI.encode())
WORD_TOKEN = re.compile(rb"(?<!\S)(?!%b)\S+" % EMOJI.encode())  # Any other.
BETWEEN_TOKENS = rb" *+(?:%b\S++ *+)*+" % EMOJI.encode()  # Of a phrase, in which emoji do not count.


def tokens(original: str) -> bytes:
    """Return what FTS5 indexes for a text, parted by white space."""
    folded = fold(original)
    stretches = [folded]
    for cuts in _lines_with(_breaks(folded), folded):
        stretches.append(b" ".join([folded[start:end] for start, end in pairwise(cuts)]))
    text = _GAP.join(dict.fromkeys(stretches)).lower()
    # Emoji go last, so that in a phrase they count no more than punctuation.
    emoji = EMOJI_TOKEN.findall(text) if EMOJI.encode()[-1] in text else []
    return _GAP.join([EMOJI_TOKEN.sub(b"", text), *dict.fromkeys(emoji)]) if emoji else text


def read_in_parts(folded: bytes) -> list[Span]:
    """Return the stretches of a text that have a second reading."""
    return [(cuts[0], cuts[-1]) for cuts in _lines_with(_breaks(folded), folded)]


@lru_cache(maxsize=4096)
def part_spans(word: bytes) -> list[Span]:
    return list(pairwise([0, *_breaks(word), len(word)]))


def _lines_with(breaks: list[int], folded: bytes) -> list[list[int]]:
    """Return each run of lines that have breaks, as its start, its breaks and its end."""
    if len(folded) < _LONG_TEXT:
        return [[0, *breaks, len(folded)]] if breaks else []
    stretches: list[list[int]] = []
    taken = end = 0
    while taken < len(breaks):
        start = folded.rfind(b"\n", 0, breaks[taken]) + 1
        if stretches and folded[end:start].isspace():
            stretches[-1].pop()
        else:
            stretches.append([start])
        end = found if (found := folded.find(b"\n", breaks[taken])) >= 0 else len(folded)
        stretches[-1] += [*breaks[taken : (taken := bisect_left(breaks, end, taken))], end]
    return stretches


def _breaks(folded: bytes) -> list[int]:
    """Return where a part starts within a word."""
    shape = folded.translate(_SHAPE)
    breaks = list(map(re.Match.start, _CAPITAL.finditer(shape)))
    for found in _DIGITS_AFTER_LETTERS.finditer(shape):
        start = found.start()
        if shape.find(b"0", shape.rfind(b" ", 0, start) + 1, start) < 0:  # A hash has no parts.
            breaks.append(start)
    if b"#" in shape:
        breaks += [found.end() for found in _AFTER_SYMBOL.finditer(shape)]
    return sorted(breaks)
