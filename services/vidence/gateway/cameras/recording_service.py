"""RecordingService on gRPC."""

import grpc

from vidence.common.storage import segments
from vidence.gateway.catalog import cameras, recordings
from vidence.gateway.context import Library
from vidence.internal.v1 import recording_pb2 as messages
from vidence.internal.v1.recording_pb2_grpc import RecordingServiceServicer


class RecordingService(RecordingServiceServicer):
    def __init__(self, library: Library) -> None:
        self._library, self._catalog, self._runtime = library, library.catalog, library.runtime
        if not self._runtime.embedded:
            self._runtime.repeat("abandoned recordings", self._end_abandoned)

    def Lease(self, request: messages.LeaseRequest, context: grpc.ServicerContext) -> messages.LeaseResponse:
        with self._catalog.reading() as connection:
            if not cameras.is_needed(connection, request.holder):
                return messages.LeaseResponse()
        with self._catalog.writing() as connection:
            held = cameras.lease(connection, request, self._runtime.settings.lease_seconds)
        head, response = self._catalog.head(), messages.LeaseResponse()
        for camera in held:
            stream = messages.Stream(
                url=camera.url, trust_any_certificate=camera.trust_any_certificate, image_size=head.image_size
            )
            response.assignments.add(
                camera_key=camera.key,
                name=camera.name,
                stream=stream,
                model=head.model,
                vocabulary=head.vocabulary,
            )
        return response

    def Append(
        self, request: messages.AppendRequest, context: grpc.ServicerContext
    ) -> messages.AppendResponse:
        folder = segments.folder_of(request.content_hash)
        stored = segments.listed(self._runtime.blobs, folder) if request.is_last else []
        with self._catalog.writing() as connection:
            key, is_current = recordings.append(connection, request)
            if request.is_last:
                recordings.end(connection, key, stored, is_current=is_current)
        return messages.AppendResponse(is_outdated=not is_current)

    def _end_abandoned(self) -> None:
        # Waiting first lets decoders that have outlived the gateways renew their leases.
        if self._runtime.stopping.wait(self._runtime.settings.lease_seconds / 3):
            return
        with self._catalog.reading() as connection:
            abandoned = recordings.abandoned(connection)
        for video in abandoned:
            stored = segments.listed(self._runtime.blobs, video.upload)
            with self._catalog.writing() as connection:
                recordings.end(connection, video.key, stored)
