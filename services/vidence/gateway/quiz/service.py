"""QuizService on gRPC."""

import grpc

from vidence.common import limits
from vidence.common.errors import InvalidInput, NotReady
from vidence.common.query import methods
from vidence.gateway import validation
from vidence.gateway.catalog import events, lookup, rounds
from vidence.gateway.catalog.database import AnyRow, Connection
from vidence.gateway.context import Library
from vidence.gateway.events import revision
from vidence.gateway.library.media_service import whole
from vidence.gateway.library.renditions import Original, Renditions
from vidence.gateway.quiz import labels, offers, rules
from vidence.gateway.quiz.report import evidence_report
from vidence.gateway.search.service import SearchService
from vidence.internal.v1.rendition_pb2 import Rendition
from vidence.v1 import quiz_pb2 as api
from vidence.v1.quiz_pb2_grpc import QuizServiceServicer
from vidence.v1.video_pb2 import Filter, Moment

# Enough to see what happens, and too few to remember a video by a face or a caption.
_REVEALED_PIXELS = 160


class QuizService(QuizServiceServicer):
    def __init__(self, library: Library, search: SearchService) -> None:
        self._library = library
        self._catalog = library.catalog
        self._search = search
        self._renditions = Renditions(library)

    def ImportLabels(
        self, request: api.ImportLabelsRequest, context: grpc.ServicerContext
    ) -> api.ImportLabelsResponse:
        validation.check_text("name", request.name, limits.NAME_CHARACTERS)
        name = request.name or "The file of labels"
        given = labels.read_labels(request.content, name, request.topic, request.event)
        with self._catalog.writing() as connection:
            event_key, found = events.key_of(connection, request.event), rounds.find_videos(connection, given)
            if not found:
                raise InvalidInput(f"{name} labels no video of this library: give file names or ids.")
            relevant: dict[tuple[int, int], bool] = {}
            for video, identity in found.items():
                if relevant.setdefault(identity, given[video]) != given[video]:
                    raise InvalidInput(f"{name} gives {video} another label under another of its names.")
            earlier = rounds.imported_labels(connection, event_key, Filter())
            rounds.write_labels(connection, event_key, relevant, merge=request.merge)
        positives = sum(relevant.values())
        return api.ImportLabelsResponse(
            positives=positives,
            negatives=len(relevant) - positives,
            unmatched=len(given) - len(found),
            changed=sum(earlier.get(key, label) != label for (key, _), label in relevant.items()),
        )

    def StartRound(
        self, request: api.StartRoundRequest, context: grpc.ServicerContext
    ) -> api.StartRoundResponse:
        validation.check_filter("filter", request.filter)
        round_id = offers.start_round(self._library, self._search, request, context)
        with self._catalog.reading() as connection:
            return api.StartRoundResponse(round=_round(connection, round_id))

    def GetRound(self, request: api.GetRoundRequest, context: grpc.ServicerContext) -> api.GetRoundResponse:
        with self._catalog.reading() as connection:
            return api.GetRoundResponse(round=_round(connection, request.round_id))

    def ListOpenRounds(
        self, request: api.ListOpenRoundsRequest, context: grpc.ServicerContext
    ) -> api.ListOpenRoundsResponse:
        with self._catalog.snapshot() as connection:
            event_key = events.key_of(connection, request.event) if request.event else None
            found = [_round(connection, it) for it in rounds.open_ids(connection, event_key)]
        return api.ListOpenRoundsResponse(rounds=found)

    def DiscardRound(
        self, request: api.DiscardRoundRequest, context: grpc.ServicerContext
    ) -> api.DiscardRoundResponse:
        with self._catalog.writing() as connection:
            _check_open(connection, request.round_id)
            rounds.delete(connection, request.round_id)
        return api.DiscardRoundResponse()

    def RevealMicroshot(
        self, request: api.RevealMicroshotRequest, context: grpc.ServicerContext
    ) -> api.RevealMicroshotResponse:
        with self._catalog.writing() as connection:
            asked = _open_question(connection, request.round_id, request.question)
            _check_offered(asked, request.microshot)
            if request.microshot not in asked.reveals:
                rounds.update_question(
                    connection, asked.round_id, asked.number, reveals=[*asked.reveals, request.microshot]
                )
            return api.RevealMicroshotResponse(
                question=_question(rounds.question(connection, asked.round_id, asked.number))
            )

    def GetRevealed(
        self, request: api.GetRevealedRequest, context: grpc.ServicerContext
    ) -> api.GetRevealedResponse:
        with self._catalog.reading() as connection:
            finished = rounds.get(connection, request.round_id).finished
            asked = rounds.question(connection, request.round_id, request.question)
            _check_offered(asked, request.microshot)
            if not (finished or request.microshot in asked.reveals):
                raise NotReady("This microshot has not been revealed.")
            original = Original.of(connection, asked.video_key)
        start, _, end = asked.microshots[request.microshot]
        wanted = Rendition(
            kind=Rendition.KIND_PREVIEW, start_seconds=start, end_seconds=end, max_pixels=_REVEALED_PIXELS
        )
        return api.GetRevealedResponse(media=whole("video/mp4", self._renditions.cached(original, wanted)))

    def AnswerQuestion(
        self, request: api.AnswerQuestionRequest, context: grpc.ServicerContext
    ) -> api.AnswerQuestionResponse:
        answer = request.shows_event if request.HasField("shows_event") else None
        with self._catalog.writing() as connection:
            asked = _open_question(connection, request.round_id, request.question)
            if not asked.reveals:
                raise NotReady("Reveal a microshot before you answer.")
            rounds.update_question(connection, asked.round_id, asked.number, answer=answer)
            return api.AnswerQuestionResponse(
                question=_question(rounds.question(connection, asked.round_id, asked.number))
            )

    def FinishRound(
        self, request: api.FinishRoundRequest, context: grpc.ServicerContext
    ) -> api.FinishRoundResponse:
        with self._catalog.writing() as connection:
            rounds.update(connection, rounds.get(connection, request.round_id).round_id, finished=True)
            return api.FinishRoundResponse(round=_round(connection, request.round_id))

    def SubmitRound(
        self, request: api.SubmitRoundRequest, context: grpc.ServicerContext
    ) -> api.SubmitRoundResponse:
        with self._catalog.writing() as connection:
            played = rounds.get(connection, request.round_id)
            if not played.submitted:
                _teach(connection, played)
                rounds.update(connection, played.round_id, finished=True, submitted=True)
            return api.SubmitRoundResponse(round=_round(connection, played.round_id))

    def GetEvidenceReport(
        self, request: api.GetEvidenceReportRequest, context: grpc.ServicerContext
    ) -> api.GetEvidenceReportResponse:
        with self._catalog.reading() as connection:
            return evidence_report(connection, events.key_of(connection, request.event))


def _teach(connection: Connection, played: AnyRow) -> None:
    """Add the microshots that were revealed for each answer to the event's judgments, unless it was wrong."""
    answered = [
        asked
        for asked in rounds.questions_of(connection, played.round_id)
        if asked.answer is not None and asked.truth in {None, asked.answer}
    ]
    later = [
        events.Judgment(
            asked.answer, asked.microshots[shown][1], None, "", asked.video_key, generation=asked.generation
        )
        for asked in answered
        for shown in asked.reveals
    ]
    # A no is said of the whole video, and so leaves none of its moments wanted.
    refused = {asked.video_key for asked in answered if not asked.answer}
    earlier = [
        it
        for it in events.read_judgments(connection, played.event_key)
        if not (it.relevant and it.video_key in refused)
    ]
    judgments = revision.added(earlier, later)
    if refused and not any(it.relevant for it in judgments) and _needs_example(played):
        raise NotReady(
            "These answers would take away the event's last positive example: give it another first."
        )
    events.write_judgments(connection, played.event_key, judgments)


def _needs_example(played: AnyRow) -> bool:
    return not played.text or methods.METHODS[methods.parse(played.method)[0]].needs_examples


def _check_open(connection: Connection, round_id: str) -> None:
    if rounds.get(connection, round_id).finished:
        raise NotReady("This round is finished.")


def _open_question(connection: Connection, round_id: str, number: int) -> AnyRow:
    _check_open(connection, round_id)
    return rounds.question(connection, round_id, number)


def _check_offered(asked: AnyRow, microshot: int) -> None:
    if not 0 <= microshot < len(asked.microshots):
        raise InvalidInput(f"microshot is {microshot}, and must be from 0 to {len(asked.microshots) - 1}.")


def _question(asked: AnyRow) -> api.Question:
    """Only what a player may know before the round is finished."""
    return api.Question(
        number=asked.number,
        duration_seconds=asked.duration_seconds,
        microshots=[Moment(start_seconds=start, end_seconds=end) for start, _, end in asked.microshots],
        reveals=asked.reveals,
        shows_event=asked.answer,
        points=rules.points_left(len(asked.reveals)),
    )


def _round(connection: Connection, round_id: str) -> api.Round:
    played, rows = rounds.get(connection, round_id), rounds.questions_of(connection, round_id)
    result = api.Round(
        round_id=round_id,
        event=played.name,
        text=played.text,
        kind=api.ROUND_KIND_SCORED if played.scored else api.ROUND_KIND_TEACHING,
        questions=map(_question, rows),
        finished=played.finished,
        submitted=played.submitted,
        points_per_question=rules.POINTS_PER_QUESTION,
        points_per_reveal=rules.POINTS_PER_REVEAL,
    )
    if played.finished:
        found = lookup.read_videos(connection, [row.video_key for row in rows])
        right = [row.answer is not None and row.answer == row.truth for row in rows]
        for question, row, is_right in zip(result.questions, rows, right, strict=True):
            question.outcome = rules.outcome(row.truth, row.answer)
            question.points *= is_right
            question.video.CopyFrom(found[row.video_key])
        result.score = sum(question.points for question in result.questions)
        result.accuracy = sum(right) / max(1, len(rows))
    return result
