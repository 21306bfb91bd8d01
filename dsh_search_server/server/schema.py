"""Describes the protocol as a JSON Schema, from the types that the server itself converts."""

from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import attrs

from dsh_search_server.errors import Code
from dsh_search_server.model import camel_case
from dsh_search_server.server.methods import METHODS, PROTOCOL_VERSION, InitializationOptions

Schema = dict[str, Any]
_SCALARS = {str: "string", int: "integer", bool: "boolean", NoneType: "null"}


def protocol_schema() -> Schema:
    """`methods` names the definitions of each request's params and result."""
    definitions: dict[str, Schema] = {}
    methods = {
        name: {
            "params": _describe(method.params, definitions, is_input=True),
            "result": _describe(method.result or NoneType, definitions, is_input=False),
        }
        for name, method in METHODS.items()
    }
    _describe(InitializationOptions, definitions, is_input=True)
    codes = {"enum": [code.wire_name for code in Code]}
    definitions["ErrorData"] = {"type": "object", "properties": {"code": codes}, "required": ["code"]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"dsh-search-server protocol, version {PROTOCOL_VERSION}",
        "methods": methods,
        "$defs": dict(sorted(definitions.items())),
    }


def _describe(cls: Any, definitions: dict[str, Schema], is_input: bool) -> Schema:
    origin: Any = get_origin(cls)
    if origin in (Union, UnionType):
        return {"anyOf": [_describe(member, definitions, is_input) for member in get_args(cls)]}
    if origin is Literal:
        return {"enum": list(get_args(cls))}
    if origin in (list, tuple):
        return {"type": "array", "items": _describe(get_args(cls)[0], definitions, is_input)}
    if origin is dict:
        return {"type": "object"}
    if attrs.has(cls):
        definitions[cls.__name__] = {
            "type": "object",
            "properties": {camel_case(f.name): _property(f, definitions, is_input) for f in attrs.fields(cls)},
            "required": [camel_case(f.name) for f in attrs.fields(cls) if f.default is attrs.NOTHING],
            "additionalProperties": False,
        }
        return {"$ref": f"#/$defs/{cls.__name__}"}
    return {"type": _SCALARS[cls]}


def _property(field: "attrs.Attribute[Any]", definitions: dict[str, Schema], is_input: bool) -> Schema:
    """An optional field may be null in params. In a result it is left out instead."""
    cls: Any = field.type
    if field.default is None:
        cls = Union[tuple(member for member in get_args(cls) if member is not NoneType)]  # noqa: UP007
    schema = _describe(cls, definitions, is_input) | field.metadata
    if is_input and field.default is not attrs.NOTHING:
        default = {"default": field.default} if isinstance(field.default, (str, int)) else {}
        return {"anyOf": [schema, {"type": "null"}], **default}
    return schema
