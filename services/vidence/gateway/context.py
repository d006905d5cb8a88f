"""What all parts of the gateway work with."""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from vidence.common.errors import Unavailable
from vidence.common.runtime.bus import Topic
from vidence.common.runtime.context import Runtime
from vidence.gateway.catalog import customers, edits, garbage, lookup
from vidence.gateway.catalog.cached import Allowance
from vidence.gateway.catalog.database import AnyRow, Catalog
from vidence.gateway.catalog.scopes import Scopes
from vidence.internal.v1.detector_pb2 import DescribeRequest, DescribeResponse
from vidence.internal.v1.detector_pb2_grpc import DetectorServiceStub
from vidence.internal.v1.ranker_pb2_grpc import RankerServiceStub

_pinned: ContextVar[AnyRow | None] = ContextVar("pinned", default=None)


class Library:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        settings = runtime.settings
        self.catalog = Catalog(
            settings.library,
            settings.catalog_url,
            lambda: runtime.bus.announce(Topic.CHANGED),
            has_reserve=True,
        )
        self.detector = runtime.peers.replicas("detector", DetectorServiceStub)
        self.ranker = runtime.peers.replicas("ranker", RankerServiceStub)
        self.scopes = Scopes()
        # Apart, so that watching videos never costs a saved event the marks that it has decoded.
        self.previews = Allowance("previews", settings.max_preview_bytes)
        self.marks = Allowance("marks", settings.max_mark_bytes)
        # A fingerprint never changes its meaning.
        self.describe = functools.lru_cache(4)(self._describe)
        self._collecting = threading.Lock()
        runtime.on_close.callback(self.catalog.close)
        if settings.customer_tags:
            with self.catalog.writing() as connection:
                customers.remember(connection, settings.customer_tags)

    def head(self) -> AnyRow:
        return _pinned.get() or self.catalog.head()

    @contextmanager
    def pinned(self) -> Iterator[None]:
        """Holds `head` and `model` still, so that a reindex cannot end in the middle of a search."""
        token = _pinned.set(self.catalog.head())
        try:
            yield
        finally:
            _pinned.reset(token)

    def model(self) -> DescribeResponse:
        """The library's model and concepts. The first call may wait for the download."""
        return self.describe(self.head().vocabulary)

    def _describe(self, vocabulary: str) -> DescribeResponse:
        return self.detector.call(lambda stub: stub.Describe, DescribeRequest(vocabulary=vocabulary))

    def pin_model(self) -> None:
        """Call this before adding videos. Once that is done, a cluster takes them with no detector up."""
        if not self.catalog.head().model:
            model = self.model()
            with self.catalog.writing() as connection:
                edits.pin_model(connection, model)
        if self.runtime.embedded:
            head = self.catalog.head()
            edits.check_model(head.model, self.describe(head.vocabulary).model)

    def keep_for_a_day(self, folder: str) -> None:
        """The blob folder is erased after that, unless the library has come to need it."""
        with self.catalog.writing() as connection:
            garbage.release(connection, folder, after_seconds=24 * 3600)

    def keep_within(self, allowance: Allowance, key: str, data: bytes) -> None:
        """Store a blob that can be made again. A full disk must not stop anyone from looking or searching."""
        if allowance.admits(len(data)):
            with suppress(OSError, Unavailable):
                with self.catalog.writing() as connection:
                    is_full = allowance.enter(connection, key, len(data))
                if is_full:
                    self.collect_garbage()
                self.runtime.blobs.put(key, data, durable=False)

    def erase_if_deleted(self, content_hash: str) -> None:
        """Call this after storing something made of a video, which may have been deleted meanwhile."""
        with self.catalog.reading() as connection:
            if lookup.has_content(connection, content_hash):
                return
        with self.catalog.writing() as connection:
            garbage.release_records(connection, content_hash, ())
        self.collect_garbage()

    def finish_erasing(self) -> None:
        """Call this once the catalog has dropped something at a user's wish."""
        self.collect_garbage()
        self.catalog.empty_journal()

    def collect_garbage(self) -> None:
        with self._collecting:
            garbage.collect(self.catalog, self.runtime.blobs, self.runtime.cache)
