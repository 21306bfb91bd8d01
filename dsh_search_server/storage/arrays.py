"""Sorting and grouping of numbers, where numpy's own ways are several times slower."""

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


def sorting(values: Integers, bits: int) -> Integers:
    """As a stable `np.argsort`. Each place rides in so many low bits of its value, which must have them to spare."""
    keys = values << bits
    keys |= np.arange(len(values))
    keys.sort()
    keys &= (1 << bits) - 1
    return keys


def differs(values: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Tell of each value whether it starts a run."""
    starts_run = np.empty(len(values), bool)
    starts_run[:1] = True
    np.not_equal(values[1:], values[:-1], out=starts_run[1:])
    return starts_run


def distinct(values: Integers) -> Integers:
    values = np.sort(values)
    return values.compress(differs(values))


def grouping(values: Integers) -> tuple[Integers, Integers, Integers]:
    """As `np.unique` with its index and inverse."""
    order, places = sorting(values, len(values).bit_length()), np.empty_like(values)
    is_first = differs(values.take(order))
    places[order] = is_first.cumsum() - 1
    return values.take(first := order.compress(is_first)), first, places
