"""One search by marks, from the examples to a page of hits."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from vidence.common.errors import InvalidInput
from vidence.common.runtime.fan_out import FanOut
from vidence.common.storage.arrays import Array, dump_arrays
from vidence.common.tracks.records import Record
from vidence.internal.v1 import microshot_pb2 as messages
from vidence.internal.v1.microshot_pb2_grpc import MicroshotServiceStub
from vidence.internal.v1.ranker_pb2 import Candidate, ExampleRecord, Rank
from vidence.microshot import marks, quick_rejection, voting
from vidence.microshot.background import Sample
from vidence.microshot.columns import EMBEDDING, columns
from vidence.microshot.matches import Matches
from vidence.microshot.options import Options

_MAX_NEGATIVES = 2_000

Example = Mapping[str, Array]


def read_examples(examples: Sequence[ExampleRecord]) -> list[Example]:
    return [columns(Record.from_layers(example.layers)) for example in examples]


def negatives_of(unlike: Sequence[Example]) -> list[tuple[int, int]]:
    """The example and the microshot of each negative moment."""
    every = [(number, row) for number, it in enumerate(unlike) for row in range(len(it[EMBEDDING]))]
    return every[:: 1 + len(every) // _MAX_NEGATIVES]


class KnnSearch:
    def __init__(
        self,
        request: messages.VoteRequest,
        shards: FanOut[MicroshotServiceStub],
        sample_of: Callable[[str], Sample],
    ) -> None:
        self._request, self._shards = request, shards
        self._options = options = Options.parse(request.method, request.settings)
        self._like = read_examples(request.like)
        embeddings = [example[EMBEDDING] for example in self._like]
        self._marks = marks.choose(request.method, embeddings, request.sources, options.offered)
        self._rejector = self._train_rejector(sample_of(EMBEDDING)) if options.reject else b""
        self._videos = self._rejected = 0
        self._unsampled: set[int] = set()

    def result(self) -> messages.VoteResponse:
        request = self._request
        spaces = self._options.spaces()
        ballot = voting.averaged([self._ballot(descriptors) for descriptors in spaces])
        found = self._page(ballot, request.limit)
        # The paper's list ends with the votes. Here the other videos follow, so that no page is left short.
        if len(found) < request.limit:
            after = request.after if request.HasField("after") else None
            voted = np.unique(ballot.matches.video_keys).tolist()
            wanted = messages.Unvoted(voted_keys=voted, limit=request.limit - len(found), after=after)
            rest = Matches.joined(self._match(spaces[0], wanted))
            found += self._page(voting.Ballot(rest, rest.nearness), wanted.limit)
        missing = self._shards.missing | self._unsampled
        return messages.VoteResponse(candidates=found, notes=self._notes(), missing_shards=missing)

    def _ballot(self, descriptors: Sequence[str]) -> voting.Ballot:
        matches = voting.nearest_of_all(self._match(descriptors), self._options.neighbours)
        return voting.cast(matches, np.array([it.weight for it in self._marks]), self._options.temperature)

    def _page(self, ballot: voting.Ballot, limit: int) -> list[Candidate]:
        keys, totals, ties = voting.count(ballot)
        below, after = np.ones(len(keys), bool), self._request.after
        if self._request.HasField("after"):
            below = (totals < after.score) | ((totals == after.score) & (ties > after.tie_break))
        return [
            Candidate(video_key=keys[place], rank=Rank(score=totals[place], tie_break=ties[place]))
            for place in np.flatnonzero(below)[:limit]
        ]

    def _vectors(self, descriptor: str) -> Array:
        vectors = np.stack([self._like[mark.example][descriptor][mark.microshot] for mark in self._marks])
        if not vectors.any():
            raise InvalidInput(
                f"'{descriptor}' has nothing to go by: the examples are flat, or nothing moves."
            )
        return vectors

    def _match(self, descriptors: Sequence[str], unvoted: messages.Unvoted | None = None) -> list[Matches]:
        request = messages.MatchRequest(
            context=self._request.context,
            settings=self._request.settings,
            marks=dump_arrays({name: self._vectors(name) for name in descriptors}),
            rejector=self._rejector,
            unvoted=unvoted,
        )
        answers = self._shards.send(lambda stub: stub.Match, request)
        self._videos, self._rejected = sum(it.videos for it in answers), sum(it.rejected for it in answers)
        self._unsampled.update(shard for answer in answers for shard in answer.missing_shards)
        return [Matches.from_bytes(answer.matches) for answer in answers]

    def _train_rejector(self, sample: Sample) -> bytes:
        if not (unlike := read_examples(self._request.unlike)):
            raise InvalidInput("Quick rejection needs negative moments: mark some with --unlike.")
        negatives = np.stack([unlike[example][EMBEDDING][row] for example, row in negatives_of(unlike)])
        return quick_rejection.train(
            sample.centred(negatives),
            sample.centred(self._vectors(EMBEDDING)),
            sample.mean,
            self._options.clusters,
            self._options.strictness,
        ).to_bytes()

    def _notes(self) -> list[str]:
        notes = []
        if self._rejector:
            notes.append(f"Quick rejection dropped {self._rejected:,} of {self._videos:,} videos.")
        elif self._request.unlike:
            setting = f"{self._request.method}:reject=1"
            notes.append(
                f"Voting uses negative examples only for quick rejection, which '{setting}' turns on."
            )
        microshots = sum(len(example[EMBEDDING]) for example in self._like)
        if self._request.method != "bl-b" and len(self._marks) < microshots:
            notes.append(
                f"{len(self._marks):,} of the examples' {microshots:,} microshots voted, evenly spaced."
            )
        return notes
