import json
import math

import pytest
from google.protobuf import json_format

from vidence.gateway.web.encoding import to_json
from vidence.v1 import events_pb2, library_pb2, media_pb2, quiz_pb2, search_pb2

VIDEO = {"name": 'é"\n', "tags": {"a": "b"}, "state": 2, "size_bytes": 2**60, "recorded_at": {"seconds": 9}}


@pytest.mark.parametrize(
    "message",
    [
        search_pb2.SearchResponse(),
        search_pb2.SearchResponse(
            hits=[{"video": VIDEO, "score": score, "moments": [{}]} for score in (0.1, math.nan, -math.inf)]
        ),
        library_pb2.WatchChangesResponse(change={"kind": 99, "video": {"indexing": True, "paths": ["/a"]}}),
        events_pb2.Event(like=[{"video": "a", "start_seconds": 0}, {"content": b"\xff"}]),
        media_pb2.GetClipResponse(media={"data": b"\0\xfe"}),
        quiz_pb2.Round(questions=[{"shows_event": False, "reveals": [2, 0]}, {}]),
    ],
)
def test_a_response_is_written_as_protobuf_writes_it(message):
    assert json.loads(to_json(message)) == json_format.MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
