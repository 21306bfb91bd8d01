"""Builds what FTS5 indexes for a text: its words, and then again the stretches around names, in parts."""

import re

from dsh_search_server.text.folding import MARKER, fold_to_tokens

# The capital that starts a part: `parseHeader`, `XMLHttp`, `base64URL`, but not in `URLs`. It is sought in the
# text's shape, since a pattern that starts with one fixed character is several times faster.
_HUMP = re.compile(rb"A(?<! A)(?:(?<=[as]A)|(?<=[A0]A)(?=a|s[as])|(?<=[as]0A)|(?<=[as]00A)|(?<=[as]000A))")
_SHAPE = bytes(
    ord("s" if c == "s" else "a" if c.islower() else "A" if c.isupper() else "0" if c.isdigit() else " ")
    for c in map(chr, range(128))
).ljust(256)
# Above this, only the lines or sentences that hold a name are repeated in parts; all of them would double the index.
_REPEAT_WHOLE_BELOW = 256
# No query has this token, so no phrase can run across it.
_GAP = MARKER.encode()


def tokens(text: str) -> bytes:
    """Return tokens parted by white space, in their own case."""
    if len(text) > _REPEAT_WHOLE_BELOW * (text.count("\n") + 1):  # Prose, whose lines are whole paragraphs.
        text = text.replace(". ", "\n").replace("。", "\n")
    whole = fold_to_tokens(text)
    humps = _find_humps(whole)
    if not humps:
        return whole
    if len(whole) < _REPEAT_WHOLE_BELOW:
        return b" ".join([whole, _GAP, _split_at(whole, humps)])
    pieces = [whole, _GAP]
    copied = line_end = 0
    for hump in humps:
        if hump > line_end:
            line_start = whole.rfind(b"\n", 0, hump)
            if line_start > line_end:
                pieces += whole[copied:line_end], _GAP
                copied = line_start
            line_end = found if (found := whole.find(b"\n", hump)) >= 0 else len(whole)
        pieces.append(whole[copied:hump])
        copied = hump
    return b" ".join([*pieces, whole[copied:line_end]])


def name_parts(word: bytes) -> list[bytes]:
    return _split_at(word, _find_humps(word)).split()


def is_hump(text: str, position: int) -> bool:
    start = max(0, position - 4)
    shape = text[start : position + 3].encode("ascii", "replace").translate(_SHAPE)
    return _HUMP.match(shape, position - start) is not None


def _split_at(text: bytes, humps: list[int]) -> bytes:
    return b" ".join(text[start:end] for start, end in zip([0, *humps], [*humps, None], strict=True))


def _find_humps(text: bytes) -> list[int]:
    return [hump.start() for hump in _HUMP.finditer(text.translate(_SHAPE))]
