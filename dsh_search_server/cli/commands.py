"""What `dsh-search` does for each way of calling it. Each command returns its exit status."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import TypeVar

import attrs
import click

from dsh_search_server import model
from dsh_search_server.cli import render
from dsh_search_server.cli.progress import Waiter
from dsh_search_server.engine import Engine
from dsh_search_server.errors import Code, SearchError
from dsh_search_server.text.cleaning import one_line

P = TypeVar("P", model.SearchParams, model.SearchInParams, model.ListParams)
R = TypeVar("R", model.SearchResult, model.SearchInResult, model.ListResult)
FOUND, NOT_FOUND, FAILED = range(3)


def note(message: str) -> None:
    click.echo(f"dsh-search: {one_line(message)}", err=True)


@attrs.frozen
class Commands:
    engine: Engine
    waiter: Waiter
    as_json: bool
    color: bool

    def search(self, params: model.SearchParams, limit: int, context: int) -> int:
        result = self._pages(self.engine.search, params, limit)
        self._show_hits(result, result.items, params, context)
        if not result.items:
            self._explain_nothing(params)
        return self._conclude(result, params)

    def search_in(self, params: model.SearchInParams, limit: int, context: int) -> int:
        result = self._pages(self.engine.search_in, params, limit)
        self._show_hits(result, [model.SessionHit(result.session, hit) for hit in result.items], params, context)
        if not result.items:
            unfiltered = attrs.evolve(params, event_filter=model.EventFilter())
            is_hidden = unfiltered != params and self.waiter.result(self.engine.search_in(unfiltered)).items
            note("The filters hide every match." if is_hidden else "Nothing in that session matches.")
        return self._conclude(result, params)

    def list_sessions(self, params: model.ListParams, limit: int) -> int:
        result = self._pages(self.engine.list_sessions, params, limit)
        self._print(result, lambda: render.sessions(result.items))
        if not result.items:
            note(self._no_history() or "The filters hide every session.")
        return self._conclude(result, None)

    def show(self, place: str, query: model.Query | None, context: int) -> int:
        """Print the conversation around `ID:SEQ`, or all of it."""
        session_id, seq = self.resolve(place)
        result = (
            self._read_all(session_id, query) if seq is None else self._read(session_id, seq, context, context, query)
        )
        self._print(result, lambda: [render.heading(result.session), *render.conversation(result.items, seq)])
        return FOUND

    def resume(self, start: str) -> int:
        session_id, _ = self.resolve(start)
        wanted = model.ListParams(session_filter=model.SessionFilter(ids=(session_id,)))
        found = self.waiter.result(self.engine.list_sessions(wanted)).items
        if not found:
            raise SearchError(Code.CORRUPT_SESSION, "That session's log cannot be read; --status says why.")
        [session] = found
        if session.origin != "user":
            note(f"dsh cannot resume a {session.origin}; resume its parent, {session.parent_session}, instead.")
            return FAILED
        if not (session.id + (session.cwd or "")).isprintable():
            note("That session's id or folder holds control characters, so no command is safe to print.")
            return FAILED
        click.echo(_resume_command(session))
        return FOUND

    def status(self, rebuild: bool) -> int:
        self.waiter.result(self.engine.rebuild() if rebuild else self.engine.reconcile())
        state = self.waiter.result(self.engine.status())
        self._print(state, lambda: render.status(state))
        return FAILED if any(root.error for root in state.roots) else FOUND

    def resolve(self, start: str) -> tuple[str, int | None]:
        """Take the start of an id, or the `ID:SEQ` that labels a hit."""
        ids, seq = self.waiter.result(self.engine.complete_id(start)), None
        if not ids and (label := re.fullmatch(r"(.+):(\d{1,15})", start)):
            start, seq = label[1], int(label[2])
            ids = self.waiter.result(self.engine.complete_id(start))
        if len(ids) == 1:
            return ids[0], seq
        if ids:
            examples = ", ".join(sorted(ids)[:3])
            raise SearchError(Code.INVALID_PARAMS, f"{len(ids)} ids start with {start!r} ({examples}); type more.")
        raise SearchError(Code.SESSION_NOT_FOUND, self._no_history() or f"No session's id starts with {start!r}.")

    def _pages(self, call: Callable[[P], Future[R]], params: P, limit: int) -> R:
        result: R = self.waiter.result(call(attrs.evolve(params, limit=min(limit, model.MAX_LIMIT))))
        while result.next_cursor and (room := limit - len(result.items)) > 0:
            page: R = self.waiter.result(
                call(attrs.evolve(params, limit=min(room, model.MAX_LIMIT), cursor=result.next_cursor))
            )
            result = attrs.evolve(page, items=[*result.items, *page.items])
        return result

    def _read(self, session_id: str, seq: int, before: int, after: int, query: model.Query | None) -> model.ReadResult:
        params = model.ReadParams(session_id=session_id, seq=seq, before=before, after=after)
        if query:
            params = attrs.evolve(params, query=query.query, match=query.match, prefix=query.prefix)
        return self.waiter.result(self.engine.read(params))

    def _read_all(self, session_id: str, query: model.Query | None) -> model.ReadResult:
        result = self._read(session_id, 0, 0, model.MAX_CONTEXT, query)
        more = result.items
        while more:
            more = self._read(session_id, more[-1].seq, 0, model.MAX_CONTEXT, query).items[1:]
            result.items.extend(more)
        return result

    def _show_hits(self, result: object, items: list[model.SessionHit], query: model.Query, context: int) -> None:
        def lines() -> Iterable[str]:
            for entry, item in zip(render.hits(items), items, strict=True):
                yield entry
                if context:
                    seq = item.best_match.seq
                    yield from render.conversation(self._read(item.session.id, seq, context, context, query).items, seq)
                    yield "--"

        self._print(result, lines)

    def _print(self, result: object, lines: Callable[[], Iterable[str]]) -> None:
        if self.as_json:
            from dsh_search_server.wire import unstructure  # Late, since plain output needs no cattrs.

            text = json.dumps(unstructure(result), ensure_ascii=False)
            # JSON lets these stand raw, but a terminal may obey them.
            click.echo(re.sub("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda c: f"\\u{ord(c[0]):04x}", text).encode())
        else:
            for line in lines():
                click.echo(line, color=self.color)

    def _conclude(
        self, result: model.SearchResult | model.SearchInResult | model.ListResult, query: model.Query | None
    ) -> int:
        if result.items and query and query.match == "auto" and getattr(result, "match", None) == "any":
            note("Nothing that was said has all of those words, so these are only loose matches.")
        if result.unreadable:
            note(f"{result.unreadable} of the logs cannot be read; --status says why.")
        if not result.complete:
            note("The results may be incomplete: logs are changing, or a suspended process holds the index.")
        return FOUND if result.items else NOT_FOUND

    def _explain_nothing(self, params: model.SearchParams) -> None:
        def finds(changed: model.SearchParams) -> bool:
            return changed != params and bool(self.waiter.result(self.engine.search(changed)).items)

        if reason := self._no_history():
            note(reason)
        elif finds(attrs.evolve(params, session_filter=model.SessionFilter(), event_filter=model.EventFilter())):
            note("The filters hide every match; try without them.")
        elif params.match != "auto" and finds(attrs.evolve(params, match="any")):
            note("There are only loose matches; try --match any.")
        else:
            note("Nothing matches.")

    def _no_history(self) -> str | None:
        state = self.waiter.result(self.engine.status())
        places = " or ".join(root.path for root in state.roots)
        if state.unreadable and not state.sessions:
            return f"No log at {places} can be read; the first says: {state.unreadable[0].reason}."
        return None if state.sessions else f"There is no dsh history at {places}; give --root DIR, or try --demo."


def _resume_command(session: model.Session) -> str:
    if os.name == "nt":  # For PowerShell, which takes curly quotes as quotes too.
        cwd, session_id = (
            "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", text) + "'" for text in (session.cwd or "", session.id)
        )
        enter = f"Set-Location -LiteralPath {cwd}; "
    else:
        session_id, enter = shlex.quote(session.id), f"cd {shlex.quote(session.cwd or '')} && "
    return f"{enter if session.cwd else ''}dsh --profile headless --session-id {session_id}"
