"""What holding a term is worth in each kind of row. Kinds that are worth the same share a *role*."""

from typing import NamedTuple

import numpy as np

from dsh_search_server.search import tuning
from dsh_search_server.storage.schema import LABELS, Label
from dsh_search_server.storage.weights import OCCURRENCE


class Role(NamedTuple):
    """Both are in occurrences in an answer."""

    each: float  # For every occurrence.
    once: float  # For a session that has any.


def _role(label: Label) -> Role:
    if label.is_echo or label.kind not in OCCURRENCE:
        return Role(0, tuning.ECHOED_FREQUENCY if label.is_echo else tuning.SEEN_FREQUENCY)
    is_asked = label.kind in ("prompt", "title")
    return Role(OCCURRENCE[label.kind] / OCCURRENCE["answer"], tuning.ASKED_FREQUENCY * is_asked)


_ROLES = list(map(_role, LABELS))
_DISTINCT = sorted(set(_ROLES))
ROLE_BITS = (len(_DISTINCT) - 1).bit_length()
ROLE_OF_LABEL = np.array(list(map(_DISTINCT.index, _ROLES)), np.uint8)
EACH, ONCE = np.array(_DISTINCT).T.copy()
