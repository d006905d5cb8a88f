"""`eval` and `events label`."""

import dataclasses
import json
import statistics
from pathlib import Path
from typing import Annotated

import typer

from vidence.cli.options import AsJson, Place
from vidence.cli.output import count, print_table, say, warn
from vidence.client import Filter, evaluation, tuning
from vidence.client.tasks import Topic, read_qrels, read_topics
from vidence.common.errors import InvalidInput
from vidence.common.sources.qrels import Judgments


def evaluate(
    place: Place,
    where: Filter,
    topics: Annotated[
        Path | None, typer.Argument(help='JSON lines, each with an "id", and "text", "examples" or "event".')
    ] = None,
    qrels: Annotated[Path | None, typer.Argument(help="TREC judgments: topic, 0, video, relevance.")] = None,
    event: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Instead, a saved event with its labels.")
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[:SETTING=VALUE,...]", help="Give several to compare them."),
    ] = None,
    judged_only: Annotated[bool, typer.Option("--judged-only", help="Score only the judged videos.")] = False,
    keep_examples: Annotated[
        bool, typer.Option("--keep-examples", help="Rank and score a topic's own examples too.")
    ] = False,
    run: Annotated[Path | None, typer.Option(help="Write the rankings here, as a TREC run.")] = None,
    plots: Annotated[Path | None, typer.Option(help="Write plots of the scores into this folder.")] = None,
    as_json: AsJson = False,
) -> None:
    """Rank the library for each topic, and print how well: by rank, by threshold, and between methods."""
    methods = list(dict.fromkeys(method or [""]))
    if (topics and event) or not (event or qrels):
        raise InvalidInput("Give either TOPICS and QRELS, or --event NAME.")
    if run and methods[1:]:
        raise InvalidInput("A TREC run holds one method, and there are several.")
    task = _task(topics, qrels) if topics and qrels else None
    with place.connect() as client:
        result = tuning.evaluate(
            client,
            *task or tuning.event_task(client, event or ()),
            methods=methods,
            where=where,
            # A video with no label may well show the event.
            judged_only=judged_only or bool(event),
            keep_examples=keep_examples,
        )
    rankings = result.rankings[methods[0]]
    if unjudged := [topic for topic in rankings if topic not in result.judgments]:
        warn(f"Left out of the mean, for want of judgments: {', '.join(unjudged)}.")
    if absent := evaluation.unranked_relevant(rankings, result.judgments):
        warn(f"{count(len(absent), 'relevant video')} cannot be found in the library, such as {min(absent)}.")
    if run:
        run.parent.mkdir(parents=True, exist_ok=True)
        run.write_text("".join(evaluation.run_lines(rankings)), "utf-8")
    if plots:
        from vidence.client.plots import write_plots  # slow to import

        write_plots(plots, result.scores(methods[0]), result.by_threshold())
    (_print_json if as_json else _print_text)(result)


def _task(topics: Path, qrels: Path) -> tuple[list[Topic], Judgments]:
    asked, judgments = read_topics(topics), read_qrels(qrels)
    if not any(topic.id in judgments for topic in asked):
        raise InvalidInput(f"No topic of {topics} has a judgment in {qrels}.")
    return asked, judgments


def _rows(result: tuning.Evaluation, method: str) -> list[tuple[str, dict[str, float]]]:
    scores = result.scores(method)
    mean = {name: statistics.fmean(topic[name] for topic in scores.values()) for name in evaluation.MEASURES}
    return [*scores.items(), ("all", mean)]


def _print_json(result: tuning.Evaluation) -> None:
    comparisons = {it.method: dataclasses.asdict(it) for it in result.comparisons()}
    for method in result.rankings:
        *each, (_, mean) = _rows(result, method)
        for topic, values, pooled, more in [
            *((topic, values, [topic], {}) for topic, values in each),
            ("all", mean, [], comparisons.get(method, {})),
        ]:
            thresholds = list(map(dataclasses.asdict, result.by_threshold(*pooled)))
            print(
                json.dumps(
                    {"topic": topic, **values, "method": method or None, **more, "thresholds": thresholds}
                )
            )


def _print_text(result: tuning.Evaluation) -> None:
    def share(value: float | None) -> str:
        return "-" if value is None else f"{value:.4f}"

    for method in result.rankings:
        if len(result.rankings) > 1:
            say(f"{method}:")
        cells = [(topic, *map(share, values.values())) for topic, values in _rows(result, method)]
        print_table([("topic", *evaluation.MEASURES), *cells], right_aligned=range(1, len(cells[0])))
        say()
    rows = [
        (f"{it.threshold:.2f}", f"{it.matches:,}", f"{it.correct:,}", share(it.precision), share(it.recall))
        for it in result.by_threshold()[1::2]
    ]
    print_table([("threshold", "matches", "correct", "precision", "recall"), *rows], right_aligned=range(5))
    for number, it in enumerate(result.comparisons()):
        if not number:
            say()
        say(
            f"{it.method} against {it.baseline}: AP {it.difference:+.4f}, "
            f"p = {it.p_value:.4f} (paired by {it.paired_by})"
        )


def label(
    place: Place,
    name: Annotated[str, typer.Argument(help="A saved event.")],
    file: Annotated[
        Path, typer.Argument(help="A table with the columns video and label, or TREC judgments.")
    ],
    topic: Annotated[str, typer.Option(help="Which topic of the judgments. Default: the event's name.")] = "",
    merge: Annotated[bool, typer.Option("--merge", help="Keep the labels of other videos.")] = False,
) -> None:
    """Import known answers for an event, which 'eval --event' and its quiz are scored by."""
    with place.connect() as client:
        imported = client.import_labels(name, file, topic=topic, merge=merge)
    say(f"Labelled {count(imported.positives, 'video')} as yes, and {imported.negatives:,} as no.")
    if imported.unmatched:
        warn(f"{count(imported.unmatched, 'name')} matched no video of the library.")
