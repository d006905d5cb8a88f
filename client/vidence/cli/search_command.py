"""`search` and `methods`."""

import csv
import sys
from typing import Annotated, Literal

import typer

from vidence.cli.options import AsJson, Place
from vidence.cli.output import describe_moment, label, plain, print_json, print_table, say, warn
from vidence.cli.query_options import Kit, Like, Method, Unlike, Words, text_of
from vidence.client import Filter, Hit, Hits, evaluation
from vidence.common.errors import InvalidInput
from vidence.common.qrels import document_id
from vidence.common.typed_files import spreadsheet_cell

Format = Literal["text", "json", "csv", "trec"]


def search(
    place: Place,
    where: Filter,
    words: Words = None,
    kit: Kit = None,
    like: Like = None,
    unlike: Unlike = None,
    event: Annotated[
        str, typer.Option(metavar="NAME", help="Run this saved event.", show_default=False)
    ] = "",
    method: Method = "",
    limit: Annotated[int | None, typer.Option(min=1, help="How many videos to show. Default: 10.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Rank all videos.")] = False,
    form: Annotated[Format, typer.Option("--format", help="json is one object a line.")] = "text",
    topic: Annotated[str, typer.Option(help="The topic's id in a TREC run. Default: the event, or 1.")] = "",
    allow_partial: Annotated[
        bool, typer.Option("--allow-partial", help="Answer even if a shard is down.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find videos by words or examples, with the moments that show the match."""
    if as_json and form not in {"text", "json"}:
        raise InvalidInput(f"Give either --json or --format {form}, not both.")
    with place.connect() as client:
        hits = client.search(
            text_of(words, kit),
            like=like or (),
            unlike=unlike or (),
            event=event,
            method=method,
            where=where,
            limit=limit or (None if everything else 10),
            scores_only=form == "trec",
            allow_partial=allow_partial,
        )
    for note in hits.notes:
        warn(note)
    if hits.missing_shards:
        warn(f"Partial results. Shards that are down: {', '.join(map(str, sorted(hits.missing_shards)))}.")
    if not hits:
        warn("No searchable video passes the filters.")
    match "json" if as_json else form:
        case "json":
            for hit in hits:
                print_json(hit)
        case "csv":
            _print_csv(hits)
        case "trec":
            sys.stdout.writelines(
                evaluation.run_lines({document_id(topic or event or "1"): evaluation.ranking_of(hits)})
            )
        case _:
            _print_text(hits)


def methods(place: Place) -> None:
    """List the ranking methods."""
    with place.connect() as client:
        print_table(list(client.methods().items()))


def _print_text(hits: Hits) -> None:
    for rank, hit in enumerate(hits, 1):
        say(f"{rank:>2}. {label(hit)}  (score {hit.score:.3f}, id {hit.video_id})")
        for moment in hit.moments:
            say(f"      {describe_moment(moment)}" + (f"  (like {moment.example})" if moment.example else ""))
        reasons = [
            ", ".join(hit.concepts),
            ", ".join(_pairs(hit)),
            hit.example and f"most like {hit.example}",
        ]
        if any(reasons):
            say(f"      why: {'; '.join(filter(None, reasons))}")


def _pairs(hit: Hit) -> list[str]:
    return [f"{pair.first} {'then' if pair.in_sequence else 'with'} {pair.second}" for pair in hit.pairs]


def _print_csv(hits: Hits) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(
        "rank score video_id name path duration_seconds recorded_at start_seconds end_seconds "
        "concepts pairs example".split()
    )
    for rank, hit in enumerate(hits, 1):
        span = (hit.moments[0].start_seconds, hit.moments[0].end_seconds) if hit.moments else (None, None)
        video = (hit.video_id, hit.name, hit.path, hit.duration_seconds)
        reasons = ("; ".join(hit.concepts), "; ".join(_pairs(hit)), hit.example)
        recorded_at = hit.recorded_at and hit.recorded_at.isoformat()
        writer.writerow(map(_cell, (rank, hit.score, *video, recorded_at, *span, *reasons)))


def _cell(value: object) -> object:
    return spreadsheet_cell(plain(value)) if isinstance(value, str) else value
