"""Live sessions, which one connection holds in memory tables, in front of the index file."""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any

from dsh_search_server.errors import Code, SearchError
from dsh_search_server.storage.schema import SessionRow
from dsh_search_server.storage.store import MemoryStore
from dsh_search_server.sync.continuation import Continuation
from dsh_search_server.sync.live import LiveSession
from dsh_search_server.sync.policy import Policy


class Overlay:
    def __init__(self, store: MemoryStore) -> None:
        self._store = store
        self._live: dict[str, LiveSession] = {}

    def __contains__(self, session_id: str) -> bool:
        return session_id in self._live

    def following_logs(self) -> list[str]:
        return [session.id for session in self._live.values() if not session.header]

    def open(self, session_id: str, header: Any, events: Sequence[Any]) -> None:
        session = LiveSession(session_id, header, Continuation(self._store))
        session.push(events)
        self.close(session_id)
        self._live[session_id] = session

    def append(self, session_id: str, events: Sequence[Any]) -> None:
        if session_id not in self._live:
            raise SearchError(Code.SESSION_NOT_FOUND, f"Session {session_id!r} is not open; open it first.")
        self._live[session_id].push(events)

    def close(self, session_id: str) -> None:
        if session_id in self._live:
            self.reset([session_id])
            del self._live[session_id]

    def fold(self, policy: Policy, log_of: Callable[[str], SessionRow | None]) -> None:
        """Bring the rows in memory up to date with what was pushed, and with the logs."""
        for session in self._live.values():
            log = None if session.header else log_of(session.id)
            if policy.exclude and not session.header and not log:
                # Only a log could tell its project. It has none yet, or one that is excluded and so not in the index.
                if session.rows.number:
                    self.reset([session.id])
            elif not session.is_folded(log):
                with session.rows.transaction():
                    session.fold(log, policy)

    def orphans(self, numbers: Container[int]) -> list[str]:
        """Name the sessions that draw on a log which is not among these."""
        return [
            session.id
            for session in self._live.values()
            if session.log and any(n and n not in numbers for n in (session.log.number, session.rows.base))
        ]

    def reset(self, session_ids: Iterable[str] | None = None) -> None:
        """Drop the rows of some sessions or of all, which the next fold makes again."""
        for session_id in self._live if session_ids is None else session_ids:
            with (session := self._live[session_id]).rows.transaction():
                session.reset()
