"""Vidence from Python: `Client`, `AsyncClient`, and the values that they take and return."""

from vidence.client.alert_calls import Match
from vidence.client.async_client import AsyncClient
from vidence.client.camera_calls import Camera, CameraTimeline, Gap
from vidence.client.client import Client
from vidence.client.event_calls import Event, Judgment
from vidence.client.examples import Example
from vidence.client.feature_calls import Features
from vidence.client.indexing import IndexProgress, IndexReport
from vidence.client.maintenance_calls import Checkup, Concept, Finding, Reindexing
from vidence.client.moment_calls import CloserHits, FoundMoment
from vidence.client.retention_calls import Retention
from vidence.client.steps import Step
from vidence.client.values import (
    Change,
    ConceptPair,
    Copy,
    CopyGroup,
    Erased,
    Filter,
    Hit,
    Hits,
    Line,
    Moment,
    Removed,
    Status,
    TrackState,
    Video,
    WeakenedEvent,
)
from vidence.client.webhook_calls import Webhook
from vidence.common.errors import VidenceError

__all__ = [
    "AsyncClient",
    "Camera",
    "CameraTimeline",
    "Change",
    "Checkup",
    "Client",
    "CloserHits",
    "Concept",
    "ConceptPair",
    "Copy",
    "CopyGroup",
    "Erased",
    "Event",
    "Example",
    "Features",
    "Filter",
    "Finding",
    "FoundMoment",
    "Gap",
    "Hit",
    "Hits",
    "IndexProgress",
    "IndexReport",
    "Judgment",
    "Line",
    "Match",
    "Moment",
    "Reindexing",
    "Removed",
    "Retention",
    "Status",
    "Step",
    "TrackState",
    "VidenceError",
    "Video",
    "WeakenedEvent",
    "Webhook",
]
