"""Cuts a log's bytes into lines, a zstd frame or a plain line at a time, in bounded memory."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

import zstandard

MAX_LINE = 256 << 20
# Real logs shrink about tenfold.
_MAX_EXPANSION = 500
# A line that grows past this is measured before any more of it is kept.
_LONG_LINE = 8 << 20
_SPAN_BYTES = 128 << 10
SMALL_FRAME = 256 << 10
# Each list or object takes twenty times its bytes once decoded.
_MAX_BRACKETS = 2_000_000

_MAGIC = b"\x28\xb5\x2f\xfd"
_LONGEST_FRAME_HEADER = 18
_RLE_BLOCK = 1


class LogError(Exception):
    """Why a log cannot be read. The message never quotes the log."""


class Span(NamedTuple):
    """Whole lines, and the bytes of the file that they came from."""

    lines: list[bytes]
    start: int
    end: int
    # A large frame comes as several spans. Reading can resume only after the one that closes it.
    closes: bool = True
    is_cheap_to_reread: bool = True


def plain_spans(file: BinaryIO, offset: int, size: int) -> Iterator[Span]:
    """Yield each line that is complete within `size` bytes."""
    while offset < size:
        file.seek(offset)
        line = file.readline(_LONG_LINE)
        if len(line) == _LONG_LINE:
            file.seek(offset)
            _refuse_long_line(iter(partial(file.read, _SPAN_BYTES), b""), until_line_end=True)
            file.seek(offset)
            line = file.readline(MAX_LINE + 1)
        end = offset + len(line)
        if end > size or not line.endswith(b"\n"):
            return
        yield Span([line], offset, end)
        offset = end


def zstd_spans(file: BinaryIO, offset: int, size: int, decompressor: zstandard.ZstdDecompressor) -> Iterator[Span]:
    """Yield the lines of each frame that is complete within `size` bytes."""
    first, expanded = offset, 0
    while offset < size and (cuts := _block_ends(file, offset, size)):
        end, measured, before = cuts[-1], False, expanded
        pending: list[bytes] = []
        held = 0
        for cut, chunk in zip(cuts, _inflate(file, offset, cuts, decompressor), strict=True):
            pending.append(chunk)
            held += len(chunk)
            expanded += len(chunk)
            if expanded > MAX_LINE and expanded > _MAX_EXPANSION * (cut - first):
                raise LogError(f"the log expands over {_MAX_EXPANSION}-fold, past the limit of 256 MiB")
            if cut == end or (held > _SPAN_BYTES and b"\n" in chunk):
                text = b"".join(pending)
                rest = text[text.rfind(b"\n") + 1 :]
                if rest and cut == end:
                    raise LogError(f"the frame at byte {offset} ends in the middle of a line")
                pending, held = [rest], len(rest)
                is_small = cut == end and len(text) == expanded - before <= SMALL_FRAME
                yield Span([] if text.isspace() else text.split(b"\n")[:-1], offset, end, cut == end, is_small)
            elif held > _LONG_LINE and not measured:
                _refuse_long_line(_inflate(file, offset, cuts, zstandard.ZstdDecompressor()))
                measured = True
        offset = end


def _block_ends(file: BinaryIO, start: int, size: int) -> list[int] | None:
    """Walk a frame's block headers (RFC 8878) without decoding it. None means that the frame is torn."""
    file.seek(start)
    header = file.read(_LONGEST_FRAME_HEADER)
    if not _MAGIC.startswith(header[:4]):
        raise LogError(f"there is no zstd frame at byte {start}")
    if len(header) < 6:
        return None
    position = start + zstandard.frame_header_size(header)
    checksum = header[4] & 4  # The flag's value is also the checksum's length.
    ends = []
    while position + 3 <= size:
        file.seek(position)
        block = int.from_bytes(file.read(3), "little")
        last, kind, length = block & 1, block >> 1 & 3, block >> 3
        if not block or length > zstandard.BLOCKSIZE_MAX:
            raise LogError(f"the frame at byte {start} is damaged")
        position += 3 + (1 if kind == _RLE_BLOCK else length) + (checksum if last else 0)
        ends.append(position)
        if last:
            return ends if position <= size else None
    return None


def _inflate(file: BinaryIO, start: int, cuts: list[int], decompressor: zstandard.ZstdDecompressor) -> Iterator[bytes]:
    """Decode a frame a block at a time: no block gives more than 128 KiB."""
    stream, position = decompressor.decompressobj(), start
    for cut in cuts:
        file.seek(position)
        try:
            yield stream.decompress(file.read(cut - position))
        except zstandard.ZstdError as error:
            raise LogError(f"the frame at byte {start} is damaged ({error})") from None
        position = cut


def _refuse_long_line(chunks: Iterable[bytes], until_line_end: bool = False) -> None:
    length = brackets = 0
    for chunk in chunks:
        ending, line_break, _ = chunk.partition(b"\n")
        length += len(ending)
        brackets += ending.count(b"[") + ending.count(b"{")
        if length > MAX_LINE:
            raise LogError("a line is longer than the limit of 256 MiB")
        if brackets > _MAX_BRACKETS and length > _LONG_LINE:
            raise LogError(f"a line has more lists and objects than the limit of {_MAX_BRACKETS:,}")
        if line_break:
            if until_line_end:
                return
            length, brackets = len(chunk) - chunk.rfind(b"\n") - 1, 0
