"""`webhooks add`, `list` and `remove`."""

from collections.abc import Callable
from typing import Annotated

import typer

from vidence.cli.camera_commands import url_of
from vidence.cli.options import AsJson, Place
from vidence.cli.output import count, print_json, print_table, say, warn
from vidence.client import Webhook
from vidence.client.webhook_calls import Topic

Name = Annotated[str, typer.Argument(help="The webhook's name.", show_default=False)]


def add(
    place: Place,
    name: Name,
    url: Annotated[
        str,
        typer.Argument(help="https://…, http://…, or - to read it from standard input.", show_default=False),
    ],
    topic: Annotated[Topic, typer.Option(help="Alerts, or all changes to videos.")] = "matches",
    event: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this event's alerts.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Change the webhook of this name.")] = False,
    as_json: AsJson = False,
) -> None:
    """Have 'vidence serve' post each alert, or each change, to a URL."""
    with place.connect() as client:
        webhook = client.add_webhook(name, url_of(url), topic=topic, events=event or (), replace=replace)
    if as_json:
        print_json(webhook)
    elif webhook.secret:
        say(f"Added {webhook.name}. Its receiver checks signatures with this secret, shown only now:")
        say(webhook.secret)
    else:
        say(f"Changed {webhook.name}, which keeps its secret.")


def list_webhooks(place: Place, as_json: AsJson = False) -> None:
    """List the webhooks, and how their deliveries stand."""
    with place.connect() as client:
        webhooks = client.webhooks()
    if not webhooks:
        warn("No webhook is added yet: see 'vidence webhooks add'.")
    if as_json:
        for webhook in webhooks:
            print_json(webhook)
    else:
        print_table(
            [
                (it.name, it.address, ", ".join(it.events) or it.topic, f"{it.waiting:,} waiting", _state(it))
                for it in webhooks
            ]
        )


def _state(webhook: Webhook) -> str:
    if webhook.problem:
        again = f" The next is at {at.astimezone():%H:%M:%S}." if (at := webhook.next_attempt_at) else ""
        return f"{webhook.problem} {count(webhook.failures, 'attempt')} failed.{again}"
    return f"Last delivered at {at.astimezone():%Y-%m-%d %H:%M:%S}." if (at := webhook.delivered_at) else ""


def remove(place: Place, name: Name) -> None:
    """Remove a webhook, with what it has yet to be sent."""
    with place.connect() as client:
        client.remove_webhook(name)
    say(f"Removed {name}.")


COMMANDS: dict[str, Callable[..., None]] = {"add": add, "list": list_webhooks, "remove": remove}
