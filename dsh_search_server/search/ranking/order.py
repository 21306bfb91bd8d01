"""Puts sessions and events in order lazily, since a page needs only the first few of thousands."""

from collections.abc import Iterator

import numpy as np

from dsh_search_server.search.reader.database import Floats, Integers, Mask
from dsh_search_server.search.reader.sessions import Sessions

_FIRST_BATCH = 32


def in_batches(values: Floats | Integers, count: int = _FIRST_BATCH) -> Iterator[Integers]:
    """Yield the places of the `count` highest values and all that tie with them, and then of ever more of the rest."""
    places = np.arange(len(values))
    while len(places):
        is_next = values >= (np.partition(values, -count)[-count] if len(values) > count else values.min())
        yield places.compress(is_next)
        places, values, count = places.compress(~is_next), values.compress(~is_next), 4 * count


def highest_first(
    sessions: Sessions, among: Mask, values: Floats | Integers, count: int = _FIRST_BATCH
) -> Iterator[int]:
    slots = among.nonzero()[0]
    for places in in_batches(values := values.take(slots), count):
        yield from in_order(sessions, slots.take(places), values.take(places))


def in_order(sessions: Sessions, slots: Integers, *values: Floats | Integers) -> list[int]:
    """Sort by the values, of which the last count most. Ties go to the latest activity, and then to the lower id."""
    keys = sessions.id_order.take(slots), -sessions.columns["updated"].take(slots), *(-own for own in values)
    ordered: list[int] = slots.take(np.lexsort(keys)).tolist()
    return ordered


def by_date(sessions: Sessions, among: Mask, newest_first: bool = True) -> Iterator[int]:
    updated = sessions.columns["updated"]
    return highest_first(sessions, among, updated if newest_first else -updated)
