"""What twenty answers in teaching rounds are worth, beside twenty answers about random videos.

Each topic's judged videos are split into two fixed halves. A simulated user is offered videos from one,
reveals the middle microshot of each, and answers from the qrels. Average precision is measured on the other.
"""

import argparse
import hashlib
import random
import shutil
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from bench.data import tasks_in
from vidence.client import Client
from vidence.client.evaluation import measure, ranking_of
from vidence.client.examples import Example
from vidence.client.tasks import Topic
from vidence.common.runtime.channels import open_channel
from vidence.common.settings import load_settings
from vidence.gateway.quiz.rules import QUESTIONS
from vidence.host.serve import serve
from vidence.v1 import quiz_pb2 as api
from vidence.v1.quiz_pb2_grpc import QuizServiceStub

ROUNDS = 2


def halves(judged: dict[str, int]) -> tuple[dict[str, int], dict[str, int]]:
    """Each has half of the relevant videos, and half of the others."""
    names = sorted(judged, key=lambda name: (judged[name], hashlib.sha256(name.encode()).digest()))
    return {name: judged[name] for name in names[::2]}, {name: judged[name] for name in names[1::2]}


def taught(client: Client, quiz: QuizServiceStub, library: Path, event: str, offered: dict[str, int]) -> None:
    client.tag(*offered, tags={event: "offered"})
    for _ in range(ROUNDS):
        request = api.StartRoundRequest(
            event=event, kind=api.ROUND_KIND_TEACHING, filter={"tags": {event: "offered"}}
        )
        round_ = quiz.StartRound(request).round
        names = names_behind(library, round_.round_id)
        for question in round_.questions:
            address = {"round_id": round_.round_id, "question": question.number}
            quiz.RevealMicroshot(
                api.RevealMicroshotRequest(**address, microshot=len(question.microshots) // 2)
            )
            quiz.AnswerQuestion(
                api.AnswerQuestionRequest(**address, shows_event=offered[names[question.number]] > 0)
            )
        quiz.SubmitRound(api.SubmitRoundRequest(round_id=round_.round_id))


def names_behind(library: Path, round_id: str) -> dict[int, str]:
    """The API hides which video a question is about, and a user who cannot see needs to know."""
    asked = "SELECT number, name FROM questions JOIN videos ON videos.key = video_key WHERE round_id = ?"
    with closing(sqlite3.connect(library / "catalog.sqlite")) as catalog:
        return dict(catalog.execute(asked, [round_id]))


def taught_at_random(client: Client, event: str, offered: dict[str, int]) -> None:
    names = random.Random(event).sample(sorted(offered), ROUNDS * QUESTIONS)
    marks = [Example(name, middle_seconds(client.microshots(name))) for name in names]
    client.judge(
        event,
        like=[it for it in marks if offered[it.source] > 0],
        unlike=[it for it in marks if offered[it.source] <= 0],
    )


def middle_seconds(microshots) -> float:
    middle = microshots[len(microshots) // 2]
    return (middle.start_seconds + middle.end_seconds) / 2


def simulate(
    client: Client, quiz: QuizServiceStub, library: Path, topic: Topic, judged: dict[str, int]
) -> dict[str, float]:
    offered, held_out = halves(judged)

    def average_precision() -> float:
        ranking = ranking_of(client.search(event=topic.id, limit=None))
        return 100 * measure({topic.id: ranking}, {topic.id: held_out}, judged_only=True)[topic.id]["AP"]

    client.save_event(topic.id, like=topic.examples)
    scores = {"one example": average_precision()}
    taught(client, quiz, library, topic.id, offered)
    scores["after the quiz"] = average_precision()
    client.save_event(topic.id, like=topic.examples, replace=True)
    taught_at_random(client, topic.id, offered)
    return scores | {"after random offers": average_precision()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a benchmark's data folder")
    parser.add_argument("library", type=Path, help="its videos, indexed; a copy is used")
    parser.add_argument("--task", default="actions-1ex")
    arguments = parser.parse_args()
    task = next(task for task in tasks_in(arguments.data) if task.name == arguments.task)
    with tempfile.TemporaryDirectory() as folder:
        library = shutil.copytree(arguments.library, Path(folder) / "library")
        with serve(
            load_settings(library=library, listen="127.0.0.1:0", http_listen="127.0.0.1:0"), None, 0
        ) as runtime:
            while not runtime.is_ready():
                time.sleep(0.1)
            address = runtime.listening["grpc"]
            with Client(server=address) as client, open_channel(address) as channel:
                rows = [
                    simulate(client, QuizServiceStub(channel), library, topic, task.judgments[topic.id])
                    for topic in task.topics
                ]
    for name in rows[0]:
        gains = [row[name] - row["one example"] for row in rows]
        error = statistics.stdev(gains) / len(gains) ** 0.5
        mean = statistics.fmean(row[name] for row in rows)
        print(f"{name:20} mAP {mean:5.1f}  gain {statistics.fmean(gains):+5.1f} ± {error:.1f}")


if __name__ == "__main__":
    main()
