"""Responses as protobuf's JSON, with the protos' own names and with empty fields written out.

`json_format` gives the same, but works out each field's type anew for every value, which for a long page
of hits adds a third to the search. This does that once for each kind of message.
"""

import base64
import json
import math
from collections.abc import Callable
from functools import cache
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

_Converter = Callable[[Any], object]


def to_json(message: Message) -> str:
    return json.dumps(_of_message(message.DESCRIPTOR)(message), separators=(",", ":"))


@cache
def _of_message(descriptor: Any) -> _Converter:
    if descriptor.file.package == "google.protobuf":
        return json_format.MessageToDict
    fields = [(field.name, _of_field(field), field.has_presence) for field in descriptor.fields]
    return lambda message: {
        name: convert(getattr(message, name))
        for name, convert, may_be_unset in fields
        if not may_be_unset or message.HasField(name)
    }


def _of_field(field: Any) -> _Converter:
    if field.message_type and field.message_type.GetOptions().map_entry:
        convert = _of_value(field.message_type.fields_by_name["value"])
        return lambda entries: {key: convert(entries[key]) for key in entries}
    convert = _of_value(field)
    return (lambda values: list(map(convert, values))) if field.is_repeated else convert


def _of_value(field: Any) -> _Converter:
    if field.type == FieldDescriptor.TYPE_BYTES:
        return lambda data: base64.b64encode(data).decode()
    match field.cpp_type:
        case FieldDescriptor.CPPTYPE_MESSAGE:
            return _of_message(field.message_type)
        case FieldDescriptor.CPPTYPE_ENUM:
            names = {value.number: value.name for value in field.enum_type.values}
            return lambda number: names.get(number, number)
        case FieldDescriptor.CPPTYPE_DOUBLE | FieldDescriptor.CPPTYPE_FLOAT:
            return lambda number: number if math.isfinite(number) else json.dumps(number)
        case FieldDescriptor.CPPTYPE_BOOL:
            return bool
        case FieldDescriptor.CPPTYPE_INT32 | FieldDescriptor.CPPTYPE_UINT32:
            return int
    return str  # which is also how 64-bit numbers are written
