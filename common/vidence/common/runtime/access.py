"""Who is calling, and what they may do."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import IntEnum

from vidence.common.errors import Denied


class Access(IntEnum):
    """Each level includes those below it."""

    READ = 1
    WRITE = 2
    SERVICE = 3


# What each public call needs. A call that is not listed is for services only.
PUBLIC_CALLS = {
    "/vidence.v1.LibraryService/RegisterFiles": Access.WRITE,
    "/vidence.v1.LibraryService/UploadVideo": Access.WRITE,
    "/vidence.v1.LibraryService/GetVideo": Access.READ,
    "/vidence.v1.LibraryService/GetTranscript": Access.READ,
    "/vidence.v1.LibraryService/ListVideos": Access.READ,
    "/vidence.v1.LibraryService/ExportFeatures": Access.READ,
    "/vidence.v1.LibraryService/ListLabels": Access.READ,
    "/vidence.v1.LibraryService/TagVideos": Access.WRITE,
    "/vidence.v1.LibraryService/DateVideos": Access.WRITE,
    "/vidence.v1.LibraryService/RetryVideos": Access.WRITE,
    "/vidence.v1.LibraryService/DeleteVideos": Access.WRITE,
    "/vidence.v1.LibraryService/EraseCustomer": Access.WRITE,
    "/vidence.v1.LibraryService/GetStatus": Access.READ,
    "/vidence.v1.LibraryService/WatchChanges": Access.READ,
    "/vidence.v1.SearchService/Search": Access.READ,
    "/vidence.v1.SearchService/UploadExample": Access.READ,
    "/vidence.v1.SearchService/FindCopies": Access.READ,
    "/vidence.v1.SearchService/EmbedText": Access.READ,
    "/vidence.v1.SearchService/ListMethods": Access.READ,
    "/vidence.v1.EventService/SaveEvent": Access.WRITE,
    "/vidence.v1.EventService/JudgeEvent": Access.WRITE,
    "/vidence.v1.EventService/EditEvent": Access.WRITE,
    "/vidence.v1.EventService/GetEvent": Access.READ,
    "/vidence.v1.EventService/ListEvents": Access.READ,
    "/vidence.v1.EventService/DeleteEvent": Access.WRITE,
    "/vidence.v1.MarkService/AddDescriptors": Access.WRITE,
    "/vidence.v1.MarkService/ListNegativeClusters": Access.READ,
    "/vidence.v1.AlertService/FollowMatches": Access.READ,
    "/vidence.v1.AlertService/ListMatches": Access.READ,
    "/vidence.v1.AlertService/AnswerMatch": Access.WRITE,
    "/vidence.v1.CameraService/AddCamera": Access.WRITE,
    "/vidence.v1.CameraService/ListCameras": Access.READ,
    "/vidence.v1.CameraService/RemoveCamera": Access.WRITE,
    "/vidence.v1.CameraService/GetCameraPicture": Access.READ,
    "/vidence.v1.CameraService/GetCameraTimeline": Access.READ,
    "/vidence.v1.WebhookService/AddWebhook": Access.WRITE,
    "/vidence.v1.WebhookService/ListWebhooks": Access.WRITE,
    "/vidence.v1.WebhookService/RemoveWebhook": Access.WRITE,
    "/vidence.v1.MaintenanceService/SetRetention": Access.WRITE,
    "/vidence.v1.MaintenanceService/GetRetention": Access.READ,
    "/vidence.v1.MomentService/FindMoments": Access.READ,
    "/vidence.v1.MomentService/LookCloser": Access.READ,
    "/vidence.v1.MediaService/GetThumbnail": Access.READ,
    "/vidence.v1.MediaService/GetPreview": Access.READ,
    "/vidence.v1.MediaService/GetClip": Access.READ,
    "/vidence.v1.MediaService/GetReel": Access.READ,
    "/vidence.v1.MediaService/GetTimeline": Access.READ,
    "/vidence.v1.MediaService/GetPlayback": Access.READ,
    "/vidence.v1.MediaService/GetOriginal": Access.READ,
    "/vidence.v1.MediaService/GetSegment": Access.READ,
    "/vidence.v1.MaintenanceService/Reindex": Access.WRITE,
    "/vidence.v1.MaintenanceService/GetReindex": Access.READ,
    "/vidence.v1.MaintenanceService/CancelReindex": Access.WRITE,
    "/vidence.v1.MaintenanceService/ChangeConcepts": Access.WRITE,
    "/vidence.v1.MaintenanceService/ListConcepts": Access.READ,
    "/vidence.v1.MaintenanceService/Backup": Access.WRITE,
    "/vidence.v1.MaintenanceService/Restore": Access.WRITE,
    "/vidence.v1.MaintenanceService/Doctor": Access.WRITE,
    "/vidence.v1.QuizService/ImportLabels": Access.WRITE,
    "/vidence.v1.QuizService/StartRound": Access.WRITE,
    "/vidence.v1.QuizService/GetRound": Access.READ,
    "/vidence.v1.QuizService/ListOpenRounds": Access.READ,
    "/vidence.v1.QuizService/DiscardRound": Access.WRITE,
    "/vidence.v1.QuizService/RevealMicroshot": Access.WRITE,
    "/vidence.v1.QuizService/GetRevealed": Access.READ,
    "/vidence.v1.QuizService/AnswerQuestion": Access.WRITE,
    "/vidence.v1.QuizService/FinishRound": Access.WRITE,
    "/vidence.v1.QuizService/SubmitRound": Access.WRITE,
    "/vidence.v1.QuizService/GetEvidenceReport": Access.READ,
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo": Access.READ,
}
# These last for as long as their callers like, so they are counted apart from the others.
ENDLESS_CALLS = {"/vidence.v1.AlertService/FollowMatches", "/vidence.v1.LibraryService/WatchChanges"}


@dataclass(frozen=True)
class Caller:
    access: Access
    # The caller sees only videos with these tags, and all that it adds gets them.
    confined_to: Mapping[str, str] = field(default_factory=dict)
    # The caller started the server, and so may have any file of its machine indexed.
    owns_files: bool = False

    def check_unconfined(self) -> None:
        if self.confined_to:
            raise Denied("This concerns the whole library, and the token is confined to a tag.")

    def check_keeps_own_tags(self, set_tags: Mapping[str, str], remove_tags: list[str] | None = None) -> None:
        for name, value in self.confined_to.items():
            if set_tags.get(name, value) != value or name in (remove_tags or ()):
                raise Denied(f"This token is confined to the tag {name}={value}, and may not change it.")


caller: ContextVar[Caller] = ContextVar("caller")
