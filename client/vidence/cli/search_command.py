"""`search`."""

from typing import Annotated

import typer

from vidence.cli.options import AsJson, Place
from vidence.cli.output import describe_moment, label, print_json, say, warn
from vidence.client import Filter


def search(
    place: Place,
    where: Filter,
    words: Annotated[
        list[str] | None, typer.Argument(help="What is seen, in English.", show_default=False)
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many videos to show.")] = 10,
    allow_partial: Annotated[
        bool, typer.Option("--allow-partial", help="Answer even if a shard is down.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find videos by what is seen in them, with the moments that show it."""
    with place.connect() as client:
        hits = client.search(" ".join(words or ()), where=where, limit=limit, allow_partial=allow_partial)
    if hits.missing_shards:
        warn(f"Partial results. Shards that are down: {', '.join(map(str, sorted(hits.missing_shards)))}.")
    if not hits:
        warn("No searchable video passes the filters.")
    for rank, hit in enumerate(hits, 1):
        if as_json:
            print_json(hit)
            continue
        say(f"{rank:>2}. {label(hit)}  (score {hit.score:.3f}, id {hit.video_id})")
        for moment in hit.moments:
            say(f"      {describe_moment(moment)}")
