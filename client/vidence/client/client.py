"""The synchronous client."""

import threading
import weakref
from typing import Self

from vidence.client.alert_calls import AlertCalls
from vidence.client.camera_calls import CameraCalls
from vidence.client.connection import Connection
from vidence.client.event_calls import EventCalls
from vidence.client.feature_calls import FeatureCalls
from vidence.client.index_calls import IndexCalls
from vidence.client.label_calls import LabelCalls
from vidence.client.library_calls import LibraryCalls
from vidence.client.maintenance_calls import MaintenanceCalls
from vidence.client.mark_calls import MarkCalls
from vidence.client.moment_calls import MomentCalls
from vidence.client.retention_calls import RetentionCalls
from vidence.client.search_calls import SearchCalls
from vidence.client.upload_calls import UploadCalls
from vidence.client.values import AnyPath
from vidence.client.webhook_calls import WebhookCalls


class Client(
    AlertCalls,
    CameraCalls,
    EventCalls,
    FeatureCalls,
    IndexCalls,
    LabelCalls,
    LibraryCalls,
    MaintenanceCalls,
    MarkCalls,
    MomentCalls,
    RetentionCalls,
    SearchCalls,
    UploadCalls,
    WebhookCalls,
):
    """Talks to the gateway at `server`, or with none hosts the library in this process.

    With no arguments it follows VIDENCE_SERVER and VIDENCE_TOKEN, and then VIDENCE_LIBRARY. A `video` is
    an id, a file name or a path. Every failure is a `VidenceError`. Threads may share one client.
    """

    def __init__(
        self,
        library: AnyPath | None = None,
        *,
        server: str | None = None,
        token: str | None = None,
        timeout_seconds: float | None = 120,
    ) -> None:
        self._connection = Connection(library, server, token, timeout_seconds)
        self._finalizer = weakref.finalize(self, self._connection.close)
        if not self._connection.server:
            # The finalizer alone would run at exit only after the thread pools that the host needs to stop.
            threading._register_atexit(self._finalizer)  # type: ignore[attr-defined]

    def close(self) -> None:
        """Unfinished indexing in an embedded library resumes with the next `index` or `retry`."""
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
