"""An event's evidence report: Bhattacharya, Yu and Chang (2014), Fig. 3, 4 and 9."""

from collections import Counter, defaultdict

from vidence.common.tracks.records import MICROSHOT_SECONDS
from vidence.gateway.catalog import events, lookup, rounds
from vidence.gateway.catalog.database import Connection
from vidence.gateway.quiz import rules
from vidence.v1 import quiz_pb2 as api
from vidence.v1.video_pb2 import Filter, Moment


def evidence_report(connection: Connection, event_key: int) -> api.GetEvidenceReportResponse:
    asked = rounds.concluded_questions(connection, event_key)
    reveals: dict[api.Outcome.ValueType, Counter[int]] = defaultdict(Counter)
    for row in asked:
        if row.answer is not None:
            reveals[rules.outcome(row.truth, row.answer)][len(row.reveals)] += 1
    known = list(rounds.known_answers(connection, event_key, Filter()).values())
    return api.GetEvidenceReportResponse(
        rounds=len({row.round_id for row in asked}),
        reveals=[
            api.RevealCounts(
                outcome=outcome, answers=[counts[number] for number in range(1, max(counts) + 1)]
            )
            for outcome, counts in sorted(reveals.items())
        ],
        evidence=_evidence(connection, event_key),
        labelled_positives=known.count(True),
        labelled_negatives=known.count(False),
        imported_labels=len(rounds.imported_labels(connection, event_key, Filter())),
    )


def _evidence(connection: Connection, event_key: int) -> list[api.VideoEvidence]:
    marks: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for judgment in events.read_judgments(connection, event_key):
        if judgment.relevant and judgment.video_key is not None and judgment.start_seconds is not None:
            margin = MICROSHOT_SECONDS / 2 if judgment.end_seconds is None else 0
            start, end = judgment.extent_seconds
            marks[judgment.video_key].append((start - margin, end + margin))
    return [
        api.VideoEvidence(
            video=video,
            moments=[
                Moment(start_seconds=max(0, start), end_seconds=min(end, video.duration_seconds))
                for start, end in marks[key]
            ],
        )
        for key, video in lookup.read_videos(connection, marks).items()
    ]
