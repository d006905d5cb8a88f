"""Has the detector put a model and concepts together, and starts the library's reindex with them."""

import unicodedata
import uuid
from contextlib import suppress

import numpy as np

from vidence.common.errors import Conflict, Damaged, InvalidInput, NotReady
from vidence.common.storage import blob_keys
from vidence.common.storage.arrays import Array
from vidence.common.tracks.records import KeyFrames
from vidence.gateway.catalog import jobs, reindexing
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.context import Library
from vidence.gateway.search import example_files
from vidence.internal.v1.decoder_pb2 import DecodeRequest
from vidence.internal.v1.decoder_pb2_grpc import DecoderServiceStub
from vidence.internal.v1.detector_pb2 import BuildVocabularyRequest, OwnConcept
from vidence.internal.v1.media_pb2 import RecordKeys, Source
from vidence.v1.maintenance_pb2 import Concept
from vidence.v1.video_pb2 import QUALITY_DEFAULT

# Training images are kept at this size, so that they can teach a later model too.
_IMAGE_SIZE = 256
_IMAGES_PER_BLOB = 32
_BACKGROUND_RECORDS = 500
_BACKGROUND_FRAMES = 100


def tidy(text: str) -> str:
    """Put a name in the form that queries take. On macOS, a folder's has accents apart from letters."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def key_of(name: str) -> str:
    return tidy(name).casefold()


class ModelConfiguration:
    """A model and the library's own concepts, which start as the present ones."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._decoder = library.runtime.peers.replicas("decoder", DecoderServiceStub)
        self._head = head = library.catalog.head()
        folders = head.folders or []
        # The name of a user's model, or nothing for a built-in one.
        self.model: str = head.model if blob_keys.model(head.model) in folders else ""
        self.built_in_model: str = head.model  # empty for the default one
        self.concepts: dict[str, OwnConcept] = {}
        with suppress(Damaged, NotReady):  # a reindex is the way out of a vocabulary that is lost
            own = library.model().own if folders else ()
            self.concepts = {key_of(concept.name): concept for concept in own}

    def add(self, concept: Concept) -> dict[str, str]:
        """Add a concept, and return why each of its images that cannot be read was left out."""
        own, unreadable = OwnConcept(name=concept.name, description=concept.description), {}
        if concept.file_ids:
            own.folder = f"concepts/{uuid.uuid4().hex}"
            self._library.keep_for_a_day(own.folder)
        for start in range(0, len(concept.file_ids), _IMAGES_PER_BLOB):
            frames: list[Array] = []
            for file_id in concept.file_ids[start : start + _IMAGES_PER_BLOB]:
                example_files.check_kept(self._library, file_id)
                source = Source(blob=blob_keys.upload(example_files.folder(file_id)))
                try:
                    frames.append(self._frame(source, 0))
                except InvalidInput as error:
                    unreadable[file_id] = str(error)
            if frames:
                self._library.runtime.blobs.put(
                    f"{own.folder}/images/{start}", KeyFrames(np.stack(frames)).to_bytes()
                )
                own.images += len(frames)
        if concept.file_ids and not own.images:
            raise InvalidInput(f"None of the images of '{concept.name}' can be read.")
        self.concepts[key_of(concept.name)] = own
        return unreadable

    def reindex(self, quality: int = 0) -> None:
        library, own = self._library, list(self.concepts.values())
        request = BuildVocabularyRequest(model=self.model, built_in_model=self.built_in_model, own=own)
        if any(concept.images for concept in own):
            self._add_background(request)
        vocabulary = library.detector.call(lambda stub: stub.BuildVocabulary, request).vocabulary
        folders = [concept.folder for concept in own if concept.folder]
        folders += [blob_keys.model(self.model)] if self.model else []
        if own or self.model:
            folders.append(blob_keys.vocabulary(vocabulary))
            library.keep_for_a_day(folders[-1])
        target = library.describe(vocabulary)
        with library.catalog.writing() as connection:
            if library.catalog.head().library_id != self._head.library_id:
                raise Conflict("The library has been reindexed meanwhile: try again.")
            reindexing.begin(connection, target, folders, quality)

    def _add_background(self, request: BuildVocabularyRequest) -> None:
        """Add a sample of the library to the request. Another model has no records yet, and needs frames."""
        if (self.model or self.built_in_model or self._library.describe("").model) == self._head.model:
            request.background_records.extend(
                RecordKeys(layers=it.record) for it, _ in self._sample(_BACKGROUND_RECORDS)
            )
            return
        frames = []
        for video, source in self._sample(_BACKGROUND_FRAMES):
            with suppress(InvalidInput):
                frames.append(self._frame(source, video.duration_seconds / 2))
        request.background_frames = KeyFrames(np.stack(frames)).to_bytes() if frames else b""

    def _sample(self, size: int) -> list[tuple[AnyRow, Source]]:
        with self._library.catalog.reading() as connection:
            return jobs.sample(connection, size)

    def _frame(self, source: Source, seconds: float) -> Array:
        request = DecodeRequest(
            source=source, quality=QUALITY_DEFAULT, image_size=_IMAGE_SIZE, mark_seconds=seconds
        )
        responses = self._decoder.collect(lambda stub: stub.Decode, request)
        frame: Array = KeyFrames.from_bytes(next(it.key_frames for it in responses if it.key_frames)).pixels[
            0
        ]
        return frame
