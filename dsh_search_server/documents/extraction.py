"""Takes the text out of one event. Fields of an unexpected shape give no text and no error."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from dsh_search_server.documents.kinds import Kind
from dsh_search_server.logs.records import LogEvent, scrub
from dsh_search_server.text.cleaning import strip_escapes
from dsh_search_server.text.secrets.names import holds

# Numbers stay as they were written.
_decode_json = json.JSONDecoder(strict=False, parse_int=str, parse_float=str).decode


class Content(NamedTuple):
    kind: Kind
    text: str
    reasoning: str = ""


def field(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if type(value) is dict else None
    return value


def string(value: Any, *path: str) -> str:
    value = field(value, *path)
    return value if type(value) is str else ""


def items(value: Any, *path: str) -> list[Any]:
    value = field(value, *path)
    return value if type(value) is list else []


def _lines(texts: Iterable[Any]) -> str:
    return strip_escapes("\n".join([text for text in texts if text and type(text) is str]))


def _blocks(data: Any) -> tuple[list[Any], list[Any]]:
    """Return a message's texts, and its reasoning. Early logs have the blocks directly in `content`."""
    texts: list[Any] = []
    reasoning: list[Any] = []
    content = field(data, "message", "content") or field(data, "content")
    for block in content if type(content) is list else [{"type": "text", "text": content}]:
        match block:
            case {"type": "text", "text": text}:
                texts.append(text)
            case {"type": "reasoning", "text": text}:
                reasoning.append(text)
            case {"type": "tool-result", "content": list(inner)}:
                texts += [string(part, "text") or string(part, "attachment", "name") for part in inner]
            case {"attachment": {"name": name}} | {"toolName": name}:
                texts.append(name)
    return texts, reasoning


def _message(kind: Kind) -> Callable[[Any], Content]:
    return lambda data: Content(kind, _lines(_blocks(data)[0]))


def user_message(data: Any) -> Content:
    source = field(data, "source") or field(data, "message", "source")
    author, texts = string(source, "kind"), _blocks(data)[0]
    if author == "compact-checkpoint" or (author == "plugin" and field(source, "plugin") == "compact"):
        return Content("summary", _lines(texts[1:-1] or texts))  # The outer blocks are fixed wrapping.
    if author == "user-question-reply":
        return Content("prompt", scrub(_lines(line for text in texts for line in _reply(text))))
    return Content("prompt" if author in ("user", "im", "") else "context", _lines(texts))


def _reply(text: Any) -> list[Any]:
    """Return each question that the agent asked, followed by the person's answer."""
    reply = _decoded(text)
    questions, lines = list(items(reply, "questions")), []
    for answer in items(reply, "answers"):
        asked = next((each for each in questions if field(each, "id") == field(answer, "id")), None)
        questions = [each for each in questions if each is not asked]
        lines += [string(asked, "question"), *items(answer, "selected"), string(answer, "custom")]
    lines += [string(unanswered, "question") for unanswered in questions]
    return lines or [text]


def _assistant_message(data: Any) -> Content:
    return Content("answer", *map(_lines, _blocks(data)))


def _decoded(value: Any) -> Any:
    try:
        return _decode_json(value) if type(value) is str else value
    except (ValueError, RecursionError):
        return value  # A model can write broken JSON, and that is worth finding as it stands.


def call_arguments(data: Any) -> Any:
    return _decoded(field(data, "arguments"))


def _tool_call(data: Any) -> Content:
    return Content("tool-call", scrub(_lines([string(data, "name"), *_values(call_arguments(data))])))


def named(key: str, siblings: dict[str, Any]) -> str:
    """Return what a value is called. In `{"name": "PORT", "value": "80"}` that is not its key."""
    return (string(siblings, "name") or string(siblings, "key") or key) if key == "value" else key


def named_items(name: str, values: list[Any]) -> Iterator[tuple[str, Any]]:
    """Pair each item with what it is called: by the option before it, if there is one, or else by the list's name."""
    for before, value in zip([None, *values], values, strict=False):
        is_value = type(before) is str and before.startswith("--") and type(value) is str and value[:1] != "-"
        yield (str(before) if is_value else name), value


def assignment(name: str, value: object) -> str:
    return f"{name}: {json.dumps(str(value), ensure_ascii=False)}"


def _values(arguments: Any) -> Iterator[str]:
    """Yield the values in order. Keys are the tool's schema, and are left out.

    The keys of a map that is itself an argument stay. So does a secret's name, by which masking knows its value.
    """
    stack: list[tuple[str, Any, int]] = [("", arguments, 0 if type(arguments) is dict else 1)]
    while stack:
        name, value, depth = stack.pop()
        if type(value) is dict:
            for key, inner in reversed(value.items()):
                stack.append((named(key, value), inner, depth + 1))
                if depth == 1 and not holds(key):
                    stack.append(("", key, depth))
        elif type(value) is list:
            stack += [(called, inner, depth + 1) for called, inner in named_items(name, value)][::-1]
        elif type(value) in (str, int, float):
            yield assignment(name, value) if holds(name) else str(value)


def _failure(failure: Any) -> list[Any]:
    return [failure.get(key) for key in ("message", "name", "code")] if type(failure) is dict else [failure]


def _tool_result(data: Any) -> Content:
    return Content("tool-result", _lines([*_blocks(data)[0], *_failure(field(data, "error"))]))


def _turn_end(data: Any) -> Content:
    reason = field(data, "reason")
    how = string(reason, "kind")
    if how in ("completed", "forked"):
        return Content("error", "")
    detail = [*_failure(field(reason, "error") or field(reason, "failure")), string(reason, "message")]
    return Content("error", (how == "error" and _lines(detail)) or _lines([how, *detail]))


def _title(data: Any) -> Content:
    is_repeat = field(data, "source", "kind") == "fallback"
    return Content("title", "" if is_repeat else _lines([string(data, "title")]))


def _command(data: Any) -> Content:
    name = string(data, "name").lstrip("/")
    return Content("prompt", _lines([" ".join([f"/{name}" * bool(name), *_values(field(data, "args"))]).strip()]))


def _fields(kind: Kind, *paths: str, each: str = "") -> Callable[[Any], Content]:
    """Read strings at dotted paths, from the data or from each item of one of its lists."""
    keys = [path.split(".") for path in paths]
    return lambda data: Content(
        kind, _lines(string(item, *path) for item in (items(data, each) if each else [data]) for path in keys)
    )


def _error(key: str) -> Callable[[Any], Content]:
    return lambda data: Content("error", _lines(_failure(field(data, key))))


INBOX = "agent/inbox/spliced"
_EXTRACTORS: dict[str, Callable[[Any], Content]] = {
    "user/message": user_message,
    "steering/message": user_message,
    "assistant/message": _assistant_message,
    "developer/message": _message("context"),
    "tool/call": _tool_call,
    "tool/code-dispatch-start": _tool_call,
    "tool/ptc-dispatch-start": _tool_call,
    "tool/result": _tool_result,
    "tool/code-dispatch": _tool_result,
    "tool/ptc-dispatch": _tool_result,
    "session/title": _title,
    "todo/write": _fields("todo", "content", each="todos"),
    "team/task": _fields("todo", "task.subject", "task.description"),
    "turn/end": _turn_end,
    "llm/retry": _error("failure"),
    "compaction/end": _error("error"),
    "compact/end": _error("error"),
    "command/run": _command,
    "goal/change": _fields("prompt", "goal.objective"),
    "schedule/change": _fields("prompt", "schedule.prompt"),
    "feedback/record": _fields("prompt", "text"),
    "feedback/message-put": _fields("prompt", "item.note"),
    "command/done": _fields("context", "text"),
    "subagent/descriptor": _fields("context", "label"),
    "subagent/catalog": _fields("context", "label"),
    "job/registered": _fields("context", "detail"),
    "job/settled": _fields("context", "detail"),
    "approval/asked": _fields("context", "reason"),
    "hook/result": _fields("context", "stderrSummary"),
    "team/message/queued": _message("context"),
    "deliverables/presented": _fields("context", "path", "description", each="files"),
}
# Every type that can give a document. The index stores a type as its place here.
DOCUMENT_TYPES = (*_EXTRACTORS, INBOX)


def extract(event: LogEvent) -> Content | None:
    """Return the event's text, if it has any by itself. An inbox event's depends on what follows it."""
    extractor = _EXTRACTORS.get(event.type)
    content = extractor(event.data) if extractor else None
    return content if content and has_text(content) else None


def parts_of(content: Content) -> list[tuple[Kind, str]]:
    """Return the texts that are not blank, each with its kind. The index has a row for each."""
    parts: list[tuple[Kind, str]] = [(content.kind, content.text), ("reasoning", content.reasoning)]
    return [(kind, text) for kind, text in parts if text and not text.isspace()]


def has_text(content: Content) -> bool:
    return bool(parts_of(content))
