"""What TREC files call a library's videos: file names, paths or ids."""

import os
from collections.abc import Iterable

from vidence.client.references import reference
from vidence.client.values import Hit, Video
from vidence.common.errors import InvalidInput
from vidence.common.sources.qrels import document_id

# Scores by document, the best first.
Ranking = dict[str, float]

_CANDIDATES_SHOWN = 5


class Documents:
    def __init__(self, videos: Iterable[Video]) -> None:
        self._ids: set[str] = set()
        # By file name, the places of each video that has it. An upload's place is its name.
        self._named: dict[str, dict[str, list[str]]] = {}
        for video in videos:
            self._ids.add(video.video_id)
            for place in _places(video):
                self._named.setdefault(os.path.basename(place), {}).setdefault(video.video_id, []).append(
                    place
                )

    def ranking(self, hits: Iterable[Hit], judged: Iterable[str] = ()) -> Ranking:
        """A video stands under each file name that is its alone, or else under its id.

        One that is judged by a path or an id stands under that instead.
        """
        spelled = self._by_video(judged)
        ranking: Ranking = {}
        for hit in hits:
            names = [
                name
                for name in map(os.path.basename, _places(hit))
                if len(self._named.get(name, ())) <= 1 and name not in self._ids
            ]
            given = spelled.get(hit.video_id, [])
            for document in (names if set(given) <= set(names) else given) or [hit.video_id]:
                ranking.setdefault(document, hit.score)
        return ranking

    def video_id(self, document: str) -> str | None:
        found = self._find(document)
        return found[0] if found else None

    def _by_video(self, judged: Iterable[str]) -> dict[str, list[str]]:
        spelled: dict[str, list[str]] = {}
        places: dict[str, str] = {}
        for document in judged:
            if found := self._find(document):
                video_id, place = found
                earlier = spelled.setdefault(video_id, [])
                # Copies may each be judged, but one file that is judged twice would count twice.
                if earlier and (place in places or video_id in (place, *earlier)):
                    raise InvalidInput(
                        f"{places.get(place, earlier[0])} and {document} are one video: judge it once."
                    )
                earlier.append(document)
                places[place] = document
        return spelled

    def _find(self, document: str) -> tuple[str, str] | None:
        """The video's id, and the place that is meant. A relative path may be the end of one."""
        if document in self._ids:
            return document, document
        namesakes = self._named.get(os.path.basename(document), {})
        every = [(video_id, place) for video_id, places in namesakes.items() for place in places]
        whole = document_id(reference(document)) if os.sep in document else None
        found = dict(
            [it for it in every if it[1] == whole]
            or [it for it in every if f"/{it[1]}".endswith(f"/{document}")]
        )
        if len(found) > 1:
            listed = ", ".join(f"{it} ({place})" for it, place in list(found.items())[:_CANDIDATES_SHOWN])
            raise InvalidInput(
                f"{len(found)} videos are named '{document}', so judge an id or a path: {listed}."
            )
        return next(iter(found.items()), None)


def _places(video: Video) -> list[str]:
    return [document_id(place) for place in video.paths or [video.name]]
