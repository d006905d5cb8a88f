"""MaintenanceService on gRPC."""

import os
from collections.abc import Iterator
from pathlib import Path

import grpc

from vidence.common import limits
from vidence.common.errors import Denied, InvalidInput, NotFound
from vidence.common.runtime.access import caller
from vidence.gateway import validation
from vidence.gateway.catalog import reindexing, retention
from vidence.gateway.context import Library
from vidence.gateway.ingest.dispatcher import Ingest
from vidence.gateway.maintenance import backups, model_folders
from vidence.gateway.maintenance.doctor import Doctor
from vidence.gateway.maintenance.model_configuration import ModelConfiguration, key_of, tidy
from vidence.v1 import maintenance_pb2 as api
from vidence.v1.maintenance_pb2_grpc import MaintenanceServiceServicer


class MaintenanceService(MaintenanceServiceServicer):
    def __init__(self, library: Library, ingest: Ingest) -> None:
        self._library = library
        self._catalog = library.catalog
        self._ingest = ingest

    def Reindex(self, request: api.ReindexRequest, context: grpc.ServicerContext) -> api.ReindexResponse:
        caller.get().check_unconfined()
        validation.quality_or_default("quality", request.quality)
        with self._catalog.reading() as connection:
            is_new = request.model or request.quality or not reindexing.current(connection)
            if is_new:
                reindexing.check_none(connection)
        if is_new:
            configuration = ModelConfiguration(self._library)
            if request.model == b"default":
                configuration.model = configuration.built_in_model = ""
            elif request.model:
                validation.check_path("model", request.model)
                configuration.model = model_folders.store(self._library, request.model)
            configuration.reindex(request.quality)
        with self._catalog.writing() as connection:
            reindexing.resume(connection, force=request.force)
        self._ingest.start()
        return api.ReindexResponse()

    def GetReindex(
        self, request: api.GetReindexRequest, context: grpc.ServicerContext
    ) -> api.GetReindexResponse:
        caller.get().check_unconfined()
        with self._catalog.reading() as connection:
            return reindexing.progress(connection)

    def CancelReindex(
        self, request: api.CancelReindexRequest, context: grpc.ServicerContext
    ) -> api.CancelReindexResponse:
        caller.get().check_unconfined()
        with self._catalog.writing() as connection:
            cancelled = reindexing.cancel(connection)
        self._library.collect_garbage()
        return api.CancelReindexResponse(cancelled=cancelled)

    def ChangeConcepts(
        self, request: api.ChangeConceptsRequest, context: grpc.ServicerContext
    ) -> api.ChangeConceptsResponse:
        caller.get().check_unconfined()
        _check_concepts(request)
        with self._catalog.reading() as connection:
            reindexing.check_none(connection)
        configuration, response = ModelConfiguration(self._library), api.ChangeConceptsResponse()
        for name in request.remove:
            if not configuration.concepts.pop(key_of(name), None):
                raise NotFound(f"The library has no concept of its own named '{name}'.")
        if (
            count := len(configuration.concepts.keys() | {key_of(it.name) for it in request.add})
        ) > limits.OWN_CONCEPTS:
            raise InvalidInput(
                f"That would make {count:,} own concepts, and the limit is {limits.OWN_CONCEPTS:,}."
            )
        if any(not concept.file_ids for concept in request.add) and self._library.model().is_classifier:
            raise InvalidInput(
                "The library's model is a classifier, which reads no words: train the concept from images."
            )
        for concept in request.add:
            response.unreadable.update(configuration.add(concept))
        configuration.reindex()
        self._ingest.start()
        return response

    def ListConcepts(
        self, request: api.ListConceptsRequest, context: grpc.ServicerContext
    ) -> api.ListConceptsResponse:
        model = self._library.model()
        concepts = {name: api.Concept(name=name) for name in model.concepts} | {
            it.name: api.Concept(name=it.name, description=it.description, images=it.images, own=True)
            for it in model.own
        }
        return api.ListConceptsResponse(concepts=concepts.values())

    def Backup(
        self, request: api.BackupRequest, context: grpc.ServicerContext
    ) -> Iterator[api.BackupResponse]:
        caller.get().check_unconfined()
        scratch = os.fsdecode(request.scratch_folder) if self._library.runtime.embedded else None
        yield from (api.BackupResponse(chunk=chunk) for chunk in backups.back_up(self._library, scratch))
        self._library.collect_garbage()

    def Restore(self, request: api.RestoreRequest, context: grpc.ServicerContext) -> api.RestoreResponse:
        if not self._library.runtime.embedded:
            raise Denied(
                "Run 'vidence restore' on the server's own machine, with its settings and no --server."
            )
        validation.check_path("path", request.path)
        videos = backups.restore(self._library, Path(os.fsdecode(request.path)), replace=request.replace)
        self._library.finish_erasing()
        return api.RestoreResponse(videos=videos)

    def Doctor(
        self, request: api.DoctorRequest, context: grpc.ServicerContext
    ) -> Iterator[api.DoctorResponse]:
        caller.get().check_unconfined()
        yield from Doctor(self._library, repair=not request.check_only).examine(
            rebuild_indexes=request.rebuild_indexes
        )

    def SetRetention(
        self, request: api.SetRetentionRequest, context: grpc.ServicerContext
    ) -> api.SetRetentionResponse:
        caller.get().check_unconfined()
        validation.check_retention(request.retention)
        with self._catalog.writing() as connection:
            retention.set_for_uploads(connection, request.retention)
        return api.SetRetentionResponse()

    def GetRetention(
        self, request: api.GetRetentionRequest, context: grpc.ServicerContext
    ) -> api.GetRetentionResponse:
        caller.get().check_unconfined()
        with self._catalog.reading() as connection:
            size_bytes = retention.size_of(connection, retention.UPLOADS)
            return api.GetRetentionResponse(retention=retention.of_uploads(connection), size_bytes=size_bytes)


def _check_concepts(request: api.ChangeConceptsRequest) -> None:
    if not (request.add or request.remove):
        raise InvalidInput("Name a concept to add or to remove.")
    for concept in request.add:
        concept.name, concept.description = tidy(concept.name), tidy(concept.description)
        validation.check_text("A concept's name", concept.name, limits.NAME_CHARACTERS, required=True)
        validation.check_text("A concept's description", concept.description, limits.NAME_CHARACTERS)
    if (count := sum(len(concept.file_ids) for concept in request.add)) > limits.TRAINING_IMAGES:
        raise InvalidInput(
            f"There are {count:,} training images, and the limit is {limits.TRAINING_IMAGES:,}."
        )
