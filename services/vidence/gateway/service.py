"""Puts the gateway together."""

from typing import cast

import grpc

from vidence.common.runtime.context import Runtime
from vidence.gateway.cameras.recording_service import RecordingService
from vidence.gateway.cameras.service import CameraService
from vidence.gateway.context import Library
from vidence.gateway.events.alert_service import AlertService
from vidence.gateway.events.keeping import keep_examples
from vidence.gateway.events.service import EventService
from vidence.gateway.ingest.dispatcher import Ingest
from vidence.gateway.library.feed_service import FeedService
from vidence.gateway.library.media_service import MediaService
from vidence.gateway.library.service import LibraryService
from vidence.gateway.maintenance.retention import start_sweeping
from vidence.gateway.maintenance.service import MaintenanceService
from vidence.gateway.quiz.service import QuizService
from vidence.gateway.search.mark_service import MarkService
from vidence.gateway.search.moment_service import MomentService
from vidence.gateway.search.service import SearchService
from vidence.gateway.web.public_methods import PublicMethods
from vidence.gateway.webhooks.service import WebhookService
from vidence.internal.v1.feed_pb2_grpc import add_FeedServiceServicer_to_server
from vidence.internal.v1.recording_pb2_grpc import add_RecordingServiceServicer_to_server
from vidence.v1.alerts_pb2_grpc import add_AlertServiceServicer_to_server
from vidence.v1.cameras_pb2_grpc import add_CameraServiceServicer_to_server
from vidence.v1.events_pb2_grpc import add_EventServiceServicer_to_server
from vidence.v1.library_pb2_grpc import add_LibraryServiceServicer_to_server
from vidence.v1.maintenance_pb2_grpc import add_MaintenanceServiceServicer_to_server
from vidence.v1.marks_pb2_grpc import add_MarkServiceServicer_to_server
from vidence.v1.media_pb2_grpc import add_MediaServiceServicer_to_server
from vidence.v1.moments_pb2_grpc import add_MomentServiceServicer_to_server
from vidence.v1.quiz_pb2_grpc import add_QuizServiceServicer_to_server
from vidence.v1.search_pb2_grpc import add_SearchServiceServicer_to_server
from vidence.v1.webhooks_pb2_grpc import add_WebhookServiceServicer_to_server


def start(runtime: Runtime, grpc_server: grpc.Server) -> None:
    methods = PublicMethods(grpc_server)
    server = cast(grpc.Server, methods)
    library = Library(runtime)
    ingest = Ingest(library)
    add_LibraryServiceServicer_to_server(LibraryService(library, ingest, keep_examples), server)
    search = SearchService(library)
    add_SearchServiceServicer_to_server(search, server)
    add_QuizServiceServicer_to_server(QuizService(library, search), server)
    add_MomentServiceServicer_to_server(MomentService(library, search), server)
    events = EventService(library, search)
    add_AlertServiceServicer_to_server(AlertService(library, events), server)
    add_MediaServiceServicer_to_server(MediaService(library), server)
    add_EventServiceServicer_to_server(events, server)
    add_MaintenanceServiceServicer_to_server(MaintenanceService(library, ingest), server)
    add_MarkServiceServicer_to_server(MarkService(library, ingest), server)
    add_CameraServiceServicer_to_server(CameraService(library), server)
    add_WebhookServiceServicer_to_server(WebhookService(library), server)
    add_RecordingServiceServicer_to_server(RecordingService(library), server)
    add_FeedServiceServicer_to_server(FeedService(library), server)
    if not runtime.embedded:
        from vidence.gateway.web.server import start_http  # slow to import

        start_http(library, methods.by_name)
        runtime.readiness.append(library.catalog.head)  # not the bus, which no query needs
        ingest.start()
        start_sweeping(library)
