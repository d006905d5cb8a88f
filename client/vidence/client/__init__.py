"""Vidence from Python: `Client`, `AsyncClient`, and the values that they take and return."""

from vidence.client.async_client import AsyncClient
from vidence.client.client import Client
from vidence.client.indexing import IndexProgress, IndexReport
from vidence.client.values import Change, Filter, Hit, Hits, Moment, Status, Video
from vidence.common.errors import VidenceError

__all__ = [
    "AsyncClient",
    "Change",
    "Client",
    "Filter",
    "Hit",
    "Hits",
    "IndexProgress",
    "IndexReport",
    "Moment",
    "Status",
    "VidenceError",
    "Video",
]
