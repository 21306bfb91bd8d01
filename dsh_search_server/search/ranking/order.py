"""Puts sessions in order lazily, since a page needs only the first few of thousands."""

from collections.abc import Iterator

import numpy as np

from dsh_search_server.search.reader.database import Floats, Integers, Mask
from dsh_search_server.search.reader.sessions import Sessions

_FIRST_BATCH = 32


def highest_first(
    sessions: Sessions, among: Mask, values: Floats | Integers, count: int = _FIRST_BATCH
) -> Iterator[int]:
    """Yield slots, sorting `count` at first. Ties go to the latest activity, and then to the lower id."""
    slots = among.nonzero()[0]
    while len(slots):
        own = values.take(slots)
        is_next = own >= (np.partition(own, -count)[-count] if len(own) > count else own.min())
        yield from in_order(sessions, slots.compress(is_next), own.compress(is_next))
        slots, count = slots.compress(~is_next), 4 * count


def in_order(sessions: Sessions, slots: Integers, *values: Floats | Integers) -> list[int]:
    """Sort by the values, the last of which counts most."""
    keys = sessions.id_order.take(slots), -sessions.columns["updated"].take(slots), *(-own for own in values)
    ordered: list[int] = slots.take(np.lexsort(keys)).tolist()
    return ordered


def by_date(sessions: Sessions, among: Mask, newest_first: bool = True) -> Iterator[int]:
    updated = sessions.columns["updated"]
    return highest_first(sessions, among, updated if newest_first else -updated)
