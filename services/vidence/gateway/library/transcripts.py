"""What is said in a video, or written on its screen."""

from vidence.common.errors import InvalidInput, NotReady
from vidence.common.tracks.lines import Lines
from vidence.gateway import validation
from vidence.gateway.catalog import jobs, lookup
from vidence.gateway.context import Library
from vidence.v1.library_pb2 import GetTranscriptRequest, GetTranscriptResponse
from vidence.v1.video_pb2 import Moment


def transcript(library: Library, request: GetTranscriptRequest) -> GetTranscriptResponse:
    validation.check_reference("video", request.video)
    if (track := request.track or "speech") not in {"speech", "text"}:
        raise InvalidInput("A transcript is of the track 'speech' or 'text'.")
    with library.catalog.reading() as connection:
        key = lookup.resolve(connection, request.video)
        video, layers = (
            lookup.read_videos(connection, [key])[key],
            jobs.video_row(connection, key).record or {},
        )
    if track not in layers:
        cause = f"add it with 'vidence retry --tracks {track}'."
        if track in video.tracks:
            cause = video.tracks[track].error or video.error or "it is still being indexed."
        raise NotReady(f"{video.name} has no {track} track: {cause}")
    record = library.runtime.records.load(layers)
    if track in record.damage:
        raise NotReady(f"The {track} track of {video.name} is damaged: run 'vidence doctor'.")
    lines = Lines(**record.tracks[track]).first_set()
    return GetTranscriptResponse(lines=[Moment(track=track, **line._asdict()) for line in lines])
