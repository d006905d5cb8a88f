"""`eval`."""

import json
import statistics
from pathlib import Path
from typing import Annotated

import typer

from vidence.cli.options import AsJson, Place
from vidence.cli.output import count, print_table, warn
from vidence.cli.query_options import Method
from vidence.client import evaluation
from vidence.client.documents import Documents
from vidence.client.tasks import read_qrels, read_topics
from vidence.common.errors import InvalidInput


def evaluate(
    place: Place,
    topics: Annotated[Path, typer.Argument(help='JSON lines, each with an "id", and "text" or "examples".')],
    qrels: Annotated[Path, typer.Argument(help="TREC judgments: topic, 0, video, relevance.")],
    method: Method = "",
    judged_only: Annotated[bool, typer.Option("--judged-only", help="Score only the judged videos.")] = False,
    run: Annotated[Path | None, typer.Option(help="Write the rankings here, as a TREC run.")] = None,
    plots: Annotated[Path | None, typer.Option(help="Write plots of the scores into this folder.")] = None,
    as_json: AsJson = False,
) -> None:
    """Rank the whole library for each topic, and print average precision and precision at k."""
    asked, judgments = read_topics(topics), read_qrels(qrels)
    if unjudged := [topic.id for topic in asked if topic.id not in judgments]:
        if len(unjudged) == len(asked):
            raise InvalidInput(f"No topic of {topics} has a judgment in {qrels}.")
        warn(f"Left out of the mean, for want of judgments: {', '.join(unjudged)}.")
    with place.connect() as client:
        documents = Documents(client.videos())
        rankings = {
            topic.id: documents.ranking(
                evaluation.hits_for(client, topic, method), judgments.get(topic.id, ())
            )
            for topic in asked
        }
    if absent := evaluation.unranked_relevant(rankings, judgments):
        warn(f"{count(len(absent), 'relevant video')} cannot be found in the library, such as {min(absent)}.")
    if run:
        run.parent.mkdir(parents=True, exist_ok=True)
        run.write_text("".join(evaluation.run_lines(rankings)), "utf-8")
    scores = evaluation.measure(rankings, judgments, judged_only=judged_only)
    if plots:
        from vidence.client.plots import write_plots  # slow to import

        write_plots(plots, scores)
    mean = {name: statistics.fmean(topic[name] for topic in scores.values()) for name in evaluation.MEASURES}
    rows = [*scores.items(), ("all", mean)]
    if as_json:
        for topic, values in rows:
            print(json.dumps({"topic": topic, **values}))
    else:
        cells = [(topic, *(f"{value:.4f}" for value in values.values())) for topic, values in rows]
        print_table([("topic", *mean), *cells], right_aligned=range(1, len(mean) + 1))
