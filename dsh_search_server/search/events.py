"""An event filter as SQL on `documents d`, and as the shelves and parts that it leaves to search."""

import json
from collections.abc import Iterable
from typing import Any

from dsh_search_server.documents.extraction import DOCUMENT_TYPES
from dsh_search_server.documents.kinds import Kind
from dsh_search_server.index.schema import KINDS, SURFACES, VOICE_OF, Shelf
from dsh_search_server.model import EventFilter

_TOOL_KINDS: set[Kind] = {"tool-call", "tool-result"}


class Events:
    def __init__(self, wanted: EventFilter) -> None:
        kinds = set(KINDS if wanted.kind is None else wanted.kind)
        if wanted.tool is not None:
            kinds &= _TOOL_KINDS
        if () in (wanted.type, wanted.surface, wanted.tool):
            kinds = set()
        self.kinds, self.identity = kinds, wanted
        self.counts_inherited = wanted.surface is not None
        self._voices = {VOICE_OF[kind] for kind in kinds} | ({"echo"} if kinds & _TOOL_KINDS else set())
        self.condition = ""
        self.values: list[Any] = []
        for column, bounds in (("seq", wanted.seq), ("time", wanted.time)):
            if bounds:
                self.condition += f" AND d.{column} BETWEEN ? AND ?"
                self.values += bounds.bounds
        if wanted.kind is not None:
            # An assistant message is stored as an answer, whichever of its parts may match.
            self._one_of("kind", (KINDS.index("answer" if kind == "reasoning" else kind) for kind in kinds))
        if wanted.type is not None:
            self._one_of("type", (code for code, name in enumerate(DOCUMENT_TYPES) if name in wanted.type))
        if wanted.surface is not None:
            self._one_of("surface", map(SURFACES.index, wanted.surface))
        if wanted.tool is not None:
            self.condition += " AND d.tool IN (SELECT value FROM json_each(?))"
            self.values.append(json.dumps(wanted.tool))

    def _one_of(self, column: str, codes: Iterable[int]) -> None:
        self.condition += f" AND 1 << d.{column} & ?"
        self.values.append(sum({1 << code for code in codes}))

    def searches(self, shelf: Shelf) -> bool:
        return shelf.voice in self._voices

    def parts(self, kind: Kind) -> tuple[bool, bool]:
        """Tell whether a stored document's text, and its reasoning, may match."""
        return kind in self.kinds, kind == "answer" and "reasoning" in self.kinds

    def routes(self, shelf: Shelf, text: bool = True, reasoning: bool = True) -> list[tuple[str, str]]:
        """Return the FTS5 column filters, each with more SQL, that find matches in the given parts."""
        if shelf.voice != "said":
            return [("", "")]
        answer = KINDS.index("answer")
        in_text, in_reasoning = "{words parts}: ", "{reasoning reasoning_parts}: "
        has_text = text and any(VOICE_OF[kind] == "said" for kind in self.kinds - {"reasoning"})
        has_reasoning = reasoning and "reasoning" in self.kinds
        if has_text and "answer" not in self.kinds and "reasoning" in self.kinds:
            return [(in_text, f" AND d.kind != {answer}")] + [(in_reasoning, "")] * has_reasoning
        if has_text and has_reasoning:
            return [("", "")]
        return [(in_text, "")] * has_text + [(in_reasoning, "")] * has_reasoning
