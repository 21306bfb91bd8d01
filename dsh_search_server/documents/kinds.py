"""The words that classify a document."""

from typing import Literal

Kind = Literal[
    "prompt",
    "answer",
    "title",
    "summary",
    "todo",
    "error",
    "reasoning",
    "tool-call",
    "tool-result",
    "context",
]
Surface = Literal["current", "shadowed", "log-only"]
Origin = Literal["user", "fork", "subagent"]
