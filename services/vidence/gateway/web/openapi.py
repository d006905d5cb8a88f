"""The OpenAPI description of the HTTP API, made from the protos that the server runs."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

import vidence.v1
from vidence.common.runtime.access import PUBLIC_CALLS
from vidence.gateway.web.public_methods import PublicMethod

Json = dict[str, Any]

_BINARY = {"schema": {"type": "string", "format": "binary"}}
_BY_KIND: dict[int, Json] = {
    FieldDescriptor.CPPTYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.CPPTYPE_STRING: {"type": "string"},
    FieldDescriptor.CPPTYPE_INT32: {"type": "integer", "format": "int32"},
    FieldDescriptor.CPPTYPE_UINT32: {"type": "integer", "minimum": 0},
    FieldDescriptor.CPPTYPE_INT64: {"type": "string", "format": "int64"},
    FieldDescriptor.CPPTYPE_UINT64: {"type": "string", "format": "uint64"},
    FieldDescriptor.CPPTYPE_FLOAT: {"type": "number", "format": "float"},
    FieldDescriptor.CPPTYPE_DOUBLE: {"type": "number", "format": "double"},
}
_WELL_KNOWN: dict[str, Json] = {
    "Timestamp": {"type": "string", "format": "date-time"},
    "Duration": {"type": "string"},
}
_TEXT = {"type": "string"}
_FAILURE = {
    "type": "object",
    "properties": {"error": {"type": "object", "properties": {"code": _TEXT, "message": _TEXT}}},
}
# A comment, and the rpc, message, enum or field that it stands over.
_DECLARATION = re.compile(
    r"((?:^ *//.*\n)*) *(?:(rpc|message|enum) (\w+)|[\w .<>,]+ (\w+) = \d+)", re.MULTILINE
)


def describe(methods: Mapping[str, PublicMethod]) -> Json:
    schemas: Json = {"Failure": _FAILURE}
    paths = {
        f"/api/v1/{name}": _operations(name, method, schemas) for name, method in sorted(methods.items())
    }
    answers = {
        "200": {"description": "It is ready."},
        "503": {"description": "It is starting, stopping or cut off."},
    }
    paths["/health"] = {"get": {"operationId": "Health", "security": [], "responses": answers}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Vidence", "version": version("vidence")},
        "security": [{"token": []}, {}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operations(name: str, method: PublicMethod, schemas: Json) -> Json:
    described = method.descriptor
    request, response = _message(described.input_type, schemas), _message(described.output_type, schemas)
    content = {"application/x-ndjson" if method.gives_stream else "application/json": {"schema": response}}
    failure = {"application/json": {"schema": {"$ref": "#/components/schemas/Failure"}}}
    needs = f"With tokens set, it needs a {PUBLIC_CALLS[method.path].name.lower()} token."
    common = {
        "tags": [described.containing_service.name],
        "description": f"{_comments(described.containing_service.file.name).get(name, '')} {needs}".strip(),
        "responses": {
            "200": {
                "description": "It worked.",
                "content": {"*/*": _BINARY} if method.gives_media else content,
            },
            "default": {"description": "It failed.", "content": failure},
        },
    }
    post: Json = {
        "operationId": name,
        **common,
        "requestBody": {"content": {"application/json": {"schema": request}}},
    }
    if method.takes_stream:
        post["parameters"] = [{"name": "request", "in": "query", **post["requestBody"]}]
        post["requestBody"] = {"required": True, "content": {"application/octet-stream": _BINARY}}
    if not method.gives_media:
        return {"post": post}
    fields = schemas[described.input_type.name]["properties"].items()
    parameters = [{"name": field, "in": "query", "schema": schema} for field, schema in fields]
    return {"post": post, "get": {"operationId": f"{name}ByUrl", **common, "parameters": parameters}}


def _message(message: Any, schemas: Json) -> Json:
    if message.file.package == "google.protobuf":
        return _WELL_KNOWN[message.name]
    name = message.full_name.removeprefix(f"{message.file.package}.")
    if name not in schemas:
        schema = schemas[name] = {"type": "object", **_description(message.file, name)}
        schema["properties"] = {
            field.name: _field(field, schemas) | _description(message.file, f"{name}.{field.name}")
            for field in message.fields
        }
    return {"$ref": f"#/components/schemas/{name}"}


def _field(field: Any, schemas: Json) -> Json:
    if field.message_type and field.message_type.GetOptions().map_entry:
        return {
            "type": "object",
            "additionalProperties": _field(field.message_type.fields_by_name["value"], schemas),
        }
    if field.message_type:
        one = _message(field.message_type, schemas)
    elif field.enum_type:
        one = {"type": "string", "enum": [value.name for value in field.enum_type.values]}
    else:
        one = (
            {"type": "string", "format": "byte"}
            if field.type == FieldDescriptor.TYPE_BYTES
            else _BY_KIND[field.cpp_type]
        )
    return {"type": "array", "items": one} if field.is_repeated else one


def _description(file: Any, name: str) -> Json:
    comment = _comments(file.name).get(name)
    return {"description": comment} if comment else {}


@cache
def _comments(proto: str) -> dict[str, str]:
    """By the name of an rpc or a message, or by Message.field. Only the source has them."""
    source = Path(next(iter(vidence.v1.__path__)), Path(proto).name).read_text(encoding="utf-8")
    comments, message = {}, ""
    for lines, kind, name, field in _DECLARATION.findall(source):
        message = name if kind == "message" else message
        comments[name or f"{message}.{field}"] = " ".join(
            it.strip().removeprefix("//").strip() for it in lines.splitlines()
        )
    return comments
