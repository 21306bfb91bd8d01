"""A cursor counts the hits sent so far and holds their digest, so it keeps nothing on the server.

The next page ranks again. If the ranking still starts with the same hits, going on from there can neither
repeat nor skip one; no change elsewhere makes the cursor stale.
"""

import base64
import hashlib
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Annotated, NamedTuple, TypeVar

import msgspec

from dsh_search_server.errors import Code, SearchError
from dsh_search_server.model import Mode

T = TypeVar("T")
_Weight = Annotated[float, msgspec.Meta(ge=0, le=100)]
_LONGEST_CURSOR = 4096


class ClueWeight(NamedTuple):
    in_events: _Weight
    in_sessions: _Weight
    shelves_read: Annotated[int, msgspec.Meta(ge=0)]


class Weights(NamedTuple):
    """What `any` learned from the whole history, which later pages must not learn anew."""

    clues: list[ClueWeight]
    mean_length: Annotated[float, msgspec.Meta(ge=1)]


class Pinned(NamedTuple):
    """What a first page decided."""

    mode: Mode | None = None
    weights: Weights | None = None


class _Cursor(NamedTuple):
    sent: Annotated[int, msgspec.Meta(ge=0, le=2**31)] = 0
    digest: bytes = b""
    pinned: Pinned = Pinned()


def _digest(value: object) -> bytes:
    return hashlib.blake2b(repr(value).encode(), digest_size=9).digest()


class Pager:
    def __init__(self, request: object, cursor: str | None, limit: int) -> None:
        """`request` is all that decides the ranking, in a form whose repr is the same in any process."""
        self._request, self._limit = request, limit
        self._cursor = _Cursor() if cursor is None else self._decode(cursor)
        self.pinned = self._cursor.pinned

    def page(
        self, ranking: Iterable[T], name: Callable[[T], object], pinned: Pinned | None = None, state: object = None
    ) -> tuple[list[T], str | None]:
        """Cut the next page from the ranking. The cursor goes stale if `state` changes, too."""
        sent, end = self._cursor.sent, self._cursor.sent + self._limit
        hits = list(islice(ranking, end + 1))
        if sent and _digest((state, [name(hit) for hit in hits[:sent]])) != self._cursor.digest:
            raise SearchError(Code.STALE_CURSOR, "The results have changed; search again without the cursor.")
        if len(hits) <= end:
            return hits[sent:], None
        cursor = _Cursor(end, _digest((state, [name(hit) for hit in hits[:end]])), pinned or Pinned())
        return hits[sent:end], self._encode(msgspec.msgpack.encode(cursor))

    def _encode(self, body: bytes) -> str:
        return base64.urlsafe_b64encode(_digest((self._request, body)) + body).decode()

    def _decode(self, cursor: str) -> _Cursor:
        try:
            body = base64.urlsafe_b64decode(cursor[:_LONGEST_CURSOR])[9:]
            if self._encode(body) == cursor:
                return msgspec.msgpack.decode(body, type=_Cursor)
        except ValueError:
            pass
        raise SearchError(
            Code.INVALID_CURSOR,
            "The cursor is not one that this request gave; send it unchanged with the same request.",
        )
