"""The calls that bring what a library has stored into a notebook."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from vidence.client.connection import Connected
from vidence.client.moment_calls import new_file
from vidence.client.references import selection, wire_text
from vidence.client.values import AnyPath, Filter, Video
from vidence.common.errors import NotFound
from vidence.common.storage.atomic import atomic_file
from vidence.v1.library_pb2 import ExportFeaturesRequest, VideoFeatures
from vidence.v1.search_pb2 import EmbedTextRequest

# NumPy is imported where it is needed, so that a client starts quickly.
if TYPE_CHECKING:
    from vidence.common.storage.arrays import Array
else:
    Array = Any


@dataclass(frozen=True, eq=False)
class Features:
    """N microshots of V videos. Each video's lie together, in order of time."""

    model: str
    videos: list[Video]
    concepts: list[str]
    video_index: Array  # (N,) positions in `videos`
    embeddings: Array  # (N, D) float32, of unit length
    seconds: Array  # (N,) the time of the frame that was embedded
    start_seconds: Array  # (N,)
    end_seconds: Array  # (N,)
    top_concepts: Array  # (N, 10) positions in `concepts`, the best first
    top_scores: Array  # (N, 10) their shares of a softmax over all concepts

    def concept_scores(self) -> Array:
        """Return (N, concepts) scores, which are zero beyond each microshot's best ten."""
        import numpy as np

        scores = np.zeros((len(self.seconds), len(self.concepts)), np.float32)
        np.put_along_axis(scores, self.top_concepts, self.top_scores, axis=1)
        return scores

    def save(self, path: AnyPath) -> None:
        """Write a new .npz file, which is read with no pickle."""
        import numpy as np

        def texts(values: Iterable[str | None]) -> Array:
            return np.array([it or "" for it in values], str)

        arrays = {name: it for name, it in vars(self).items() if isinstance(it, np.ndarray)}
        dates = (it.recorded_at and it.recorded_at.replace(tzinfo=None) for it in self.videos)
        arrays |= {
            "model": np.array(self.model),
            "concepts": texts(self.concepts),
            "video_ids": texts(it.video_id for it in self.videos),
            "names": texts(it.name for it in self.videos),
            "paths": texts(it.path for it in self.videos),
            "duration_seconds": np.array([it.duration_seconds for it in self.videos], float),
            "recorded_at": np.array(list(dates), "datetime64[ms]"),
        }
        with atomic_file(new_file(path)) as file:
            np.savez(file, allow_pickle=False, **arrays)


def _arrays(part: VideoFeatures, video_index: int) -> dict[str, Array]:
    import numpy as np

    rows = len(part.seconds)
    return {
        "video_index": np.full(rows, video_index),
        "embeddings": np.frombuffer(part.embeddings, "<f4").reshape(rows, -1),
        **{
            name: np.array(getattr(part, name), np.float32)
            for name in ("seconds", "start_seconds", "end_seconds")
        },
        "top_concepts": np.array(part.top_concepts, np.int32).reshape(rows, -1),
        "top_scores": np.array(part.top_scores, np.float32).reshape(rows, -1),
    }


class FeatureCalls(Connected):
    def features(self, *videos: AnyPath, where: Filter = Filter()) -> Features:
        """The embeddings, times and concept scores of the named videos, or of all that pass the filter."""
        import numpy as np

        request = ExportFeaturesRequest(selection=selection(videos, where))
        model, concepts, found, parts = "", list[str](), list[Video](), []
        for response in self._connection.stream(self._connection.library.ExportFeatures, request):
            model, concepts = model or response.model, concepts or list(response.concepts)
            for part in response.videos:
                if not found or found[-1].video_id != part.video.video_id:
                    found.append(Video.of(part.video))
                parts.append(_arrays(part, len(found) - 1))
        if not parts:
            raise NotFound("There is no searchable video to export: index some, or widen the filter.")
        arrays = {name: np.concatenate([it.pop(name) for it in parts]) for name in list(parts[0])}
        return Features(model, found, concepts, **arrays)

    def embed_text(self, text: str) -> Array:
        """A (D,) float32 vector of unit length, whose products with `Features.embeddings` are cosines."""
        import numpy as np

        request = EmbedTextRequest(text=wire_text(text))
        return np.array(
            self._connection.call(self._connection.search.EmbedText, request).embedding, np.float32
        )
