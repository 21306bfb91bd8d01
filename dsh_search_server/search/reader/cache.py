"""A cache with a budget: of entries, or of bytes if it is told their sizes."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

V = TypeVar("V")
_OVERHEAD = 400


class Cache(Generic[V]):
    """Drops what was used longest ago."""

    def __init__(self, budget: int, size_of: Callable[[V], int] | None = None) -> None:
        self._room, self._size_of = budget, size_of
        self._entries: OrderedDict[Hashable, tuple[V, int]] = OrderedDict()

    def peek(self, key: Hashable) -> V | None:
        return entry[0] if (entry := self._entries.get(key)) else None

    def get(self, key: Hashable, compute: Callable[[], V]) -> V:
        if entry := self._entries.get(key):
            self._entries.move_to_end(key)
            return entry[0]
        return self.put(key, compute())

    def put(self, key: Hashable, value: V) -> V:
        entries, size = self._entries, self._size_of(value) + _OVERHEAD if self._size_of else 1
        self._room += entries.pop(key, (value, 0))[1] - size
        entries[key] = value, size
        while self._room < 0 and len(entries) > 1:
            self._room += entries.popitem(last=False)[1][1]
        return value
