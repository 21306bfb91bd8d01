"""The one exception that reaches a caller of the engine."""

import traceback
from enum import StrEnum


class Code(StrEnum):
    INVALID_QUERY = "INVALID_QUERY"
    INVALID_FILTER = "INVALID_FILTER"
    INVALID_LIMIT = "INVALID_LIMIT"
    INVALID_CURSOR = "INVALID_CURSOR"
    INVALID_CONFIG = "INVALID_CONFIG"
    INVALID_PARAMS = "INVALID_PARAMS"
    ABORTED = "ABORTED"
    STALE_CURSOR = "STALE_CURSOR"
    SESSION_NOT_FOUND = "SESSION_NOT_FOUND"
    EVENT_NOT_FOUND = "EVENT_NOT_FOUND"
    CORRUPT_SESSION = "CORRUPT_SESSION"
    SOURCE_CONFLICT = "SOURCE_CONFLICT"
    PERSISTENCE_FAILED = "PERSISTENCE_FAILED"
    INDEX_FAILED = "INDEX_FAILED"

    @property
    def wire_name(self) -> str:
        """The code as dsh's own engine spells it."""
        return f"SESSION_QUERY_{self}"


class SearchError(Exception):
    """The message tells a person what is wrong and what to do. It never holds conversation text."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code


def describe_bug(error: BaseException) -> str:
    """Say where an unexpected exception arose. Its own message might quote a conversation, so that is left out."""
    return f"{type(error).__name__} at:\n{''.join(traceback.format_tb(error.__traceback__))}"
