"""What holding a term is worth in each kind of row. Kinds that are worth the same share a *role*."""

from typing import NamedTuple

import numpy as np

from dsh_search_server.search import tuning
from dsh_search_server.storage.schema import LABELS, Label
from dsh_search_server.storage.weights import OCCURRENCE, OCCURRENCE_OF_LABEL


class Role(NamedTuple):
    """Both are in occurrences in an answer."""

    each: float  # For every occurrence.
    once: float  # For a session that has any.


def _role(label: Label, weight: int) -> Role:
    if not weight:
        return Role(0, tuning.ECHOED_FREQUENCY if label.is_echo else tuning.SEEN_FREQUENCY)
    return Role(weight / OCCURRENCE["answer"], tuning.ASKED_FREQUENCY * (label.kind in ("prompt", "title")))


_ROLES = list(map(_role, LABELS, OCCURRENCE_OF_LABEL.tolist()))
_DISTINCT = sorted(set(_ROLES))
ROLE_BITS = (len(_DISTINCT) - 1).bit_length()
ROLE_OF_LABEL = np.array(list(map(_DISTINCT.index, _ROLES)), np.uint8)
EACH, ONCE = np.array(_DISTINCT).T.copy()
# A set of roles is a byte with a bit for each. However many words start in some way, they are said once.
assert len(_DISTINCT) <= 8
BIT_OF_LABEL = np.uint8(1) << ROLE_OF_LABEL
_SETS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, count=len(_DISTINCT), bitorder="little")
FREQUENCY_OF_ROLES = (_SETS @ EACH > 0) + _SETS @ ONCE
