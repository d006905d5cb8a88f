"""`search`, `duplicates` and `methods`."""

import csv
import sys
from typing import Annotated, Literal

import typer

from vidence.cli import closer
from vidence.cli.options import AsJson, Place, none_passes
from vidence.cli.output import (
    clock,
    describe_moment,
    label_of_hit,
    print_json,
    print_table,
    say,
    span,
    verdict,
    warn,
)
from vidence.cli.query_options import Event, MinProbability, Subject, Then, Within, step_of
from vidence.client import Copy, Filter, Hit, Hits, evaluation
from vidence.client.documents import Documents
from vidence.client.search_calls import Query
from vidence.common.errors import InvalidInput
from vidence.common.escapes import plain
from vidence.common.query import conditions
from vidence.common.sources.qrels import document_id
from vidence.common.sources.typed_files import spreadsheet_cell

Format = Literal["text", "json", "csv", "trec"]


def search(
    place: Place,
    where: Filter,
    subject: Subject,
    event: Event = "",
    then: Then = None,
    within: Within = None,
    min_probability: MinProbability = None,
    look_closer: Annotated[
        bool, typer.Option("--look-closer", help="Decode more of the best videos, and tighten the moments.")
    ] = False,
    budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The time for looking closer. Default: 20.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="How many videos to show. Default: 10.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Rank all videos.")] = False,
    form: Annotated[Format, typer.Option("--format", help="json is one object a line.")] = "text",
    topic: Annotated[str, typer.Option(help="The topic's id in a TREC run. Default: the event, or 1.")] = "",
    allow_partial: Annotated[
        bool, typer.Option("--allow-partial", help="Answer even if a shard is down.")
    ] = False,
    group_copies: Annotated[bool, typer.Option("--group-copies", help="Show the same footage once.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find videos by words or examples, with the moments that show the match."""
    if as_json and form not in {"text", "json"}:
        raise InvalidInput(f"Give either --json or --format {form}, not both.")
    if look_closer and everything:
        raise InvalidInput("--look-closer looks at the best videos: give --limit, not --all.")
    if budget is not None and not look_closer:
        raise InvalidInput("--budget is the time for --look-closer, which is not given.")
    query = Query(
        **subject.arguments(),
        event=event,
        then=list(map(step_of, then or ())),
        within_seconds=within,
        min_probability=min_probability,
        where=where,
        scores_only=form == "trec",
        allow_partial=allow_partial,
        group_copies=group_copies,
    )
    text = subject.text()
    with place.connect() as client:
        hits = (
            closer.last_of(client.look_closer(text, budget_seconds=budget, limit=limit or 10, **query))
            if look_closer
            else client.search(text, limit=limit or (None if everything else 10), **query)
        )
        # Whether a name is one video's alone depends on those that are not among the hits too.
        documents = Documents(client.videos() if form == "trec" else ())
    for note in hits.notes:
        warn(note)
    if hits.missing_shards:
        warn(f"Partial results. Shards that are down: {', '.join(map(str, sorted(hits.missing_shards)))}.")
    if not hits and min_probability:
        warn(f"No video matches with a probability of {min_probability:g} or more.")
    elif (
        not hits
        and not then
        and (subject.said or subject.written or subject.heard or conditions.read(text)[1])
    ):
        warn("No video has what was asked to be said, written or heard.")
    elif not hits:
        warn("No video has a moment for each step." if then else none_passes("searchable video"))
    elif hits.no_likely_match:
        warn("No likely match. These are only the nearest guesses.")
    match "json" if as_json else form:
        case "json":
            for hit in hits:
                print_json(hit)
        case "csv":
            _print_csv(hits)
        case "trec":
            sys.stdout.writelines(
                evaluation.run_lines({document_id(topic or event or "1"): documents.ranking(hits)})
            )
        case _:
            _print_text(hits, in_order=bool(then))


def duplicates(
    place: Place,
    where: Filter,
    video: Annotated[
        str | None, typer.Argument(help="Only the copies of this: a library video, or any file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Group the videos that hold the same footage, with the spans that match."""
    with place.connect() as client:
        groups = client.duplicates(video, where=where)
    if not groups:
        warn(f"The library has no copy of {video}." if video else "No video is a copy of another.")
    for number, group in enumerate(groups, 1):
        if as_json:
            print_json(group)
            continue
        for place_in_group, copy in enumerate(group.videos):
            size = f"{copy.width}×{copy.height}, {clock(copy.duration_seconds or 0)}, id {copy.video_id}"
            say(f"{'' if place_in_group else f'{number}.':>4} {_describe_copy(copy)}  ({size})")


def _describe_copy(copy: Copy) -> str:
    own, there = (
        span(copy.start_seconds, copy.end_seconds),
        span(copy.reference_start_seconds, copy.reference_end_seconds),
    )
    return f"{label_of_hit(copy)}  {own}{f' = {there}' * (own != there)}"


def methods(place: Place) -> None:
    """List the ranking methods."""
    with place.connect() as client:
        print_table(list(client.methods().items()))


def _print_text(hits: Hits, in_order: bool) -> None:
    for rank, hit in enumerate(hits, 1):
        say(f"{rank:>2}. {label_of_hit(hit)}  ({verdict(hit)}, score {hit.score:.3g}, id {hit.video_id})")
        for number, moment in enumerate(hit.moments):
            like = f"  (like {moment.example})" if moment.example else ""
            say(f"      {'then ' * (in_order and number > 0)}{describe_moment(moment, hit)}{like}")
        reasons = [
            ", ".join(hit.concepts),
            ", ".join(_pairs(hit)),
            hit.example and f"most like {hit.example}",
        ]
        if any(reasons):
            say(f"      why: {'; '.join(filter(None, reasons))}")
        for copy in hit.copies:
            say(f"      copy: {_describe_copy(copy)}")


def _pairs(hit: Hit) -> list[str]:
    return [f"{pair.first} {'then' if pair.in_sequence else 'with'} {pair.second}" for pair in hit.pairs]


def _print_csv(hits: Hits) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(
        "rank score video_id name path duration_seconds recorded_at start_seconds end_seconds "
        "concepts pairs example probability clock_time track text".split()
    )
    for rank, hit in enumerate(hits, 1):
        best = (hit.moments[0].start_seconds, hit.moments[0].end_seconds) if hit.moments else (None, None)
        video = (hit.video_id, hit.name, hit.path, hit.duration_seconds)
        reasons = ("; ".join(hit.concepts), "; ".join(_pairs(hit)), hit.example)
        evidence = (hit.moments[0].track, hit.moments[0].text) if hit.moments else (None, None)
        recorded_at = hit.recorded_at and hit.recorded_at.isoformat()
        clock_time = next((it.clock_time.isoformat() for it in hit.moments[:1] if it.clock_time), None)
        row = (rank, hit.score, *video, recorded_at, *best, *reasons, hit.probability, clock_time, *evidence)
        writer.writerow(map(_cell, row))


def _cell(value: object) -> object:
    return spreadsheet_cell(plain(value)) if isinstance(value, str) else value
