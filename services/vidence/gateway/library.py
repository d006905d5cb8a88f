"""What all parts of the gateway work with."""

import threading
import time

from vidence.common.bus import Topic
from vidence.common.runtime import Runtime
from vidence.gateway.catalog import edits, garbage
from vidence.gateway.catalog.database import Catalog
from vidence.gateway.scopes import Scopes
from vidence.internal.v1.detector_pb2 import DescribeRequest, DescribeResponse
from vidence.internal.v1.detector_pb2_grpc import DetectorServiceStub

_DESCRIPTION_SECONDS = 30


class Library:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        settings = runtime.settings
        self.catalog = Catalog(
            settings.library, settings.catalog_url, lambda: runtime.bus.announce(Topic.CHANGED)
        )
        self.detector = runtime.peers.replicas("detector", DetectorServiceStub)
        self.scopes = Scopes()
        self._description: tuple[float, DescribeResponse] | None = None
        self._collecting = threading.Lock()
        runtime.on_close.callback(self.catalog.close)

    def model(self) -> DescribeResponse:
        """The detector's model and concepts. The first call may wait for the download."""
        if self._description is None or time.monotonic() > self._description[0]:
            described = self.detector.call(lambda stub: stub.Describe, DescribeRequest())
            self._description = time.monotonic() + _DESCRIPTION_SECONDS, described
        return self._description[1]

    def pin_model(self) -> None:
        """Call this before adding videos. Once that is done, a cluster takes them with no detector up."""
        if self.runtime.embedded or not self.catalog.head().model:
            model = self.model()
            with self.catalog.writing() as connection:
                edits.pin_model(connection, model.model, model.image_size)

    def collect_garbage(self) -> None:
        with self._collecting:
            garbage.collect(self.catalog, self.runtime.blobs, self.runtime.cache)
