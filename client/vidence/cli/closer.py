"""Shows a second look as it goes on."""

from collections.abc import Iterator

from vidence.cli.output import clock, describe_moment, label, verdict, warn
from vidence.client import CloserHits, Hits


def last_of(looks: Iterator[CloserHits]) -> Hits:
    """Tells standard error of each new best moment, which leaves standard output to the final results."""
    told = ""
    for hits in looks:
        best = hits and f"{label(hits[0])}  ({verdict(hits[0])})  {describe_moment(hits[0].moments[0])}"
        if best and best != told:
            warn(f"Best so far: {(told := best)}")
    more = "" if hits.exhausted else " Another look goes on from there."
    warn(f"Looked closer at {clock(hits.looked_at_seconds)} of footage.{more}")
    return hits
