"""dsh's surface fold, without keeping the surface.

dsh holds a list of events and replaces stretches of it by position. Here an event's place in that list is
a number: its own seq if it was appended, or the place of the first event that it replaced. Places rise along
the list, so a stretch is a range of places, and only replacements need remembering.
"""

from typing import Any, NamedTuple

from dsh_search_server.logs.frames import LogError

SURFACE_TYPES = frozenset(
    {
        "user/message",
        "steering/message",
        "assistant/message",
        "tool/result",
        "system/message",
        "developer/message",
    }
)


class Shadow(NamedTuple):
    """Events that leave the surface: those in a range of seqs, less `spared`, and those in `also`."""

    first: int
    last: int
    spared: list[int]
    also: list[int]


def replaced_ends(seq: int, operation: Any) -> tuple[int, int] | None:
    """Return the seqs at the two ends of the stretch that an operation replaces, if it is a replacement."""
    if type(operation) is not dict or operation.get("op") != "replace":
        return None
    start, end = (operation.get(f"{key}Seq", operation.get(key)) for key in ("start", "end"))
    if not (type(start) is int and type(end) is int and 0 <= start < seq and 0 <= end < seq):
        raise LogError(f"seq {seq} replaces events that do not come before it")
    return start, end


def replace(places: dict[int, int], seq: int, start: int, end: int) -> Shadow:
    """Put `seq` where `start` to `end` stood. `places` maps the current replacements to their places."""
    first, last = places.get(start, start), places.get(end, end)
    if first > last:
        raise LogError(f"seq {seq} replaces a stretch that ends before it starts")
    also = [moved for moved, place in places.items() if first <= place <= last]
    for moved in also:
        del places[moved]
    spared = [moved for moved in places if first <= moved <= last]
    places[seq] = first
    return Shadow(first, last, spared, also)
