"""Builds the two token streams that FTS5 indexes for a text: names whole, and names in parts."""

from dsh_search_server.text.folding import MARKER, fold_to_tokens

# A part starts at the second character of each shape: `parseHeader`, `XMLHttp`, `utf8Decode`.
_HUMP_SHAPES = (b"aA", b"AAa", b"0Aa")
_SHAPE = bytes(
    ord("a" if c.islower() else "A" if c.isupper() else "0" if c.isdigit() else " ") if c.isascii() else 32
    for c in map(chr, range(256))
)
# Above this, only the lines that hold a name are repeated in parts; all of them would double the index.
_REPEAT_WHOLE_BELOW = 512
_GAP = f" {MARKER} ".encode()


def token_streams(text: str) -> tuple[bytes, bytes]:
    """Return the text's words, and its words with names taken apart (empty if it has no names)."""
    whole = fold_to_tokens(text)
    humps = _find_humps(whole)
    if not humps:
        return whole, b""
    if len(whole) < _REPEAT_WHOLE_BELOW:
        return whole, _split_at(whole, humps)
    pieces: list[bytes] = []
    copied = line_end = 0
    for hump in humps:
        if hump > line_end:
            line_start = whole.rfind(b"\n", 0, hump)
            if line_start > line_end:
                pieces += whole[copied:line_end], _GAP
                copied = line_start
            line_end = whole.find(b"\n", hump) % (len(whole) + 1)
        pieces.append(whole[copied:hump])
        copied = hump
    return whole, b" ".join([*pieces, whole[copied:line_end]])


def name_parts(word: bytes) -> list[bytes]:
    return _split_at(word, _find_humps(word)).split()


def is_hump(text: str, position: int) -> bool:
    return text[position - 1 : position + 2].encode().translate(_SHAPE).startswith(_HUMP_SHAPES)


def _split_at(text: bytes, humps: list[int]) -> bytes:
    return b" ".join(text[start:end] for start, end in zip([0, *humps], [*humps, None], strict=True))


def _find_humps(tokens: bytes) -> list[int]:
    # Searching a table look-up of the text is several times faster than a regular expression.
    find = tokens.translate(_SHAPE).find
    humps = []
    for shape in _HUMP_SHAPES:
        position = 0
        while position := find(shape, position) + 1:
            humps.append(position)
    humps.sort()
    return humps
