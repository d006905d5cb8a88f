"""`events clusters`."""

from vidence.cli.event_commands import Name
from vidence.cli.options import AsJson, Place
from vidence.cli.output import count, print_json, print_table, say, warn


def clusters(place: Place, name: Name, as_json: AsJson = False) -> None:
    """Show the groups into which quick rejection sorts an event's negative moments."""
    with place.connect() as client:
        found = client.negative_clusters(name)
    if not found:
        warn(f"{name} has no negative example: add some with 'vidence events judge --unlike'.")
    for cluster in found:
        if as_json:
            print_json(cluster)
        else:
            say(f"{count(len(cluster.members), 'moment')}: {', '.join(cluster.concepts)}")
            print_table(
                [("", f"{it.name}@{it.start_seconds:g}-{it.end_seconds:g}") for it in cluster.members]
            )
