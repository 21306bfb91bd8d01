"""Lays results out for a terminal, or as one tab-separated line each for a pipe."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence

import click

from dsh_search_server.cli.dates import age
from dsh_search_server.model import Event, Highlight, Hit, Passage, Session, SessionHit, Status
from dsh_search_server.search.catalog import uuid_in
from dsh_search_server.text.cleaning import one_line

_INDENT = "  "


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from apsw.unicode import text_width

    return max(text_width(text), 0)


def _clip(text: str, columns: int) -> str:
    if _width(text) <= columns:
        return text
    from apsw.unicode import text_width_substr

    return text_width_substr(text, max(1, columns - 1))[1] + "…"


def _pad(text: str, columns: int) -> str:
    text = _clip(text, columns)
    return text + " " * (columns - _width(text))


def _marked(text: str, highlights: Sequence[Highlight], offset: int = 0) -> str:
    pieces: list[str] = []
    position = 0
    for highlight in highlights:
        start, end = highlight.start - offset, highlight.end - offset
        if position <= start < len(text):
            pieces += text[position:start], click.style(text[start:end], fg="red", bold=True)
            position = end
    return "".join(pieces) + text[position:]


def _snippet(hit: Hit, columns: int) -> str:
    """Fit the snippet on one line, giving up its start if the first match would be pushed off the end."""
    text, offset = hit.snippet, 0
    first = hit.highlights[0].start if hit.highlights else 0
    if _width(text) > columns and _width(text[:first]) > columns // 3:
        start = max(0, first - columns // (4 if text[:first].isascii() else 8))
        start = text.find(" ", start, first) + 1 or start
        text, offset = "…" + text[start:], start - 1
    return _marked(_clip(text, columns), hit.highlights, offset)


def _folder(session: Session) -> str:
    folder, home = one_line(session.cwd or ""), os.path.expanduser("~")
    return "~" + folder[len(home) :] if (folder + os.sep).startswith(home + os.sep) else folder


def _title(session: Session) -> str:
    return (session.title or "(untitled)") + ("" if session.origin == "user" else f" [{session.origin}]")


def _kind(event: Event) -> str:
    return f"{event.kind}:{one_line(event.tool)}" if event.tool else event.kind


def _short_id(session: Session) -> str:
    return uuid_in(session.id)[:8] or one_line(session.id)


def _table(rows: list[list[str]], styles: list[dict[str, object]]) -> list[str]:
    """Align the columns. Where they are too wide, the first two, title and folder, give way."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    spare = _columns() - sum(widths[2:]) - 2 * (len(widths) - 1)
    widths[1] = min(widths[1], max(spare // 3, spare - widths[0], 8))
    widths[0] = min(widths[0], max(spare - widths[1], 12))
    lines = []
    for title, folder, *others in rows:
        if _width(folder) > widths[1]:  # A folder's end says more than its start.
            folder = "…" + os.sep + os.path.basename(folder)
        cells = [*map(_pad, [title, folder, *others[:-1]], widths), others[-1]]
        lines.append("  ".join(click.style(cell, **style) for cell, style in zip(cells, styles, strict=False)))  # type: ignore[arg-type]
    return lines


def _columns() -> int:
    return shutil.get_terminal_size().columns


_STYLES: list[dict[str, object]] = [{"bold": True}, {"fg": "magenta"}, {"fg": "green"}, {"fg": "cyan"}, {"dim": True}]


def sessions(items: Sequence[Session]) -> list[str]:
    if not sys.stdout.isatty():
        return ["\t".join([one_line(s.id), _title(s), _folder(s), age(s.updated_at)]) for s in items]
    rows = [[_title(s), _folder(s), age(s.updated_at), _short_id(s)] for s in items]
    return _table(rows, [*_STYLES[:3], _STYLES[4]]) if rows else []


def hits(items: Sequence[SessionHit]) -> list[str]:
    """Return one entry for each hit."""
    pairs = [(item.session, item.best_match) for item in items]
    rows = [[_title(session), _folder(session), age(hit.time), _kind(hit)] for session, hit in pairs]
    if not sys.stdout.isatty():
        return [
            "\t".join([f"{one_line(session.id)}:{hit.seq}", *row, _marked(hit.snippet, hit.highlights)])
            for (session, hit), row in zip(pairs, rows, strict=True)
        ]
    rows = [[*row, f"{_short_id(session)}:{hit.seq}"] for (session, hit), row in zip(pairs, rows, strict=True)]
    heads = _table(rows, _STYLES) if rows else []
    room = _columns() - len(_INDENT)
    return [f"{head}\n{_INDENT}{_snippet(hit, room)}" for head, (_, hit) in zip(heads, pairs, strict=True)]


def conversation(passages: Sequence[Passage], around: int | None) -> Iterator[str]:
    for passage in passages:
        is_hit = passage.seq == around
        label = f"{'>' if is_hit else ' '} {passage.seq} {_kind(passage)}, {age(passage.time)}"
        yield click.style(label, fg="cyan", bold=is_hit)
        text = _marked(passage.text.rstrip(), passage.highlights) + " […]" * passage.truncated
        yield from (2 * _INDENT + line if line else "" for line in text.split("\n"))


def heading(session: Session) -> str:
    return f"{click.style(_title(session), bold=True)}  {click.style(_folder(session), fg='magenta')}"


def status(state: Status) -> Iterator[str]:
    yield f"index     {one_line(state.index.path)} ({state.index.bytes / 1e6:.1f} MB)"
    for root in state.roots:
        yield f"root      {one_line(root.path)}" + (f" (cannot be listed: {root.error})" if root.error else "")
    yield f"sessions  {state.sessions:,}, with {state.documents:,} documents"
    yield f"unreadable logs: {len(state.unreadable)}"
    yield from (f"{_INDENT}{one_line(log.path)}: {log.reason}" for log in state.unreadable)
