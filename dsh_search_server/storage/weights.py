"""What one occurrence of a term weighs in each kind of text."""

import numpy as np

from dsh_search_server.documents.kinds import Kind
from dsh_search_server.storage.schema import LABELS

# In other kinds of text, and in echoes, only a term's presence is recorded: counting gains nothing.
# A change here needs a new SCHEMA_VERSION.
OCCURRENCE: dict[Kind, int] = {
    "prompt": 8, "title": 8, "answer": 4, "summary": 4, "todo": 2, "reasoning": 2, "tool-call": 1,
}  # fmt: skip
OCCURRENCE_OF_LABEL = np.array([0 if label.is_echo else OCCURRENCE.get(label.kind, 0) for label in LABELS])
