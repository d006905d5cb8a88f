"""Whose a video is, and what each caller calls it.

A customer is a tag that tokens are confined to, and chooses its ids with no knowledge of the others. If one
is taken, the catalog adds that customer's mark to it, which only the customer itself never sees.
"""

import hashlib
import json
from collections.abc import Collection, Mapping

from sqlalchemy import Connection, select

from vidence.common.runtime.access import caller
from vidence.gateway.catalog.schema import customer_tags, videos

# No id that a caller gives can hold it.
_SEPARATOR = "~"


def tag_names(connection: Connection) -> set[str]:
    return set(connection.scalars(select(customer_tags.c.name)))


def remember(connection: Connection, names: Collection[str]) -> None:
    """So that a command which opens the library without the server's settings knows them too."""
    for name in set(names) - tag_names(connection):
        connection.execute(customer_tags.insert(), {"name": name})


def among(connection: Connection, tags: Mapping[str, str]) -> dict[str, str]:
    """Those of a video's tags that say whose it is."""
    return {name: tags[name] for name in sorted(tag_names(connection)) if name in tags}


def mark(customer: Mapping[str, str]) -> str:
    return _SEPARATOR + hashlib.sha256(json.dumps(sorted(customer.items())).encode()).hexdigest()[:12]


def unmarked(stored_id: str) -> str:
    return stored_id.partition(_SEPARATOR)[0]


def shown_id(stored_id: str) -> str:
    """As the caller knows it. The gateway's own threads have no caller, and use the stored one."""
    who = caller.get(None)
    if who and who.confined_to and _SEPARATOR in stored_id:
        return stored_id.removesuffix(mark(who.confined_to))
    return stored_id


def stored_ids(video_id: str, customer: Mapping[str, str] | None = None) -> list[str]:
    """All that a customer, by default the caller, may mean by this id. Other customers' may be among them."""
    customer = caller.get().confined_to if customer is None else customer
    if not customer:
        return [video_id]
    return [] if video_id.endswith(mark(customer)) else [video_id, video_id + mark(customer)]


def marked_ids(connection: Connection, keys: Collection[int]) -> dict[int, str]:
    """Of those of these videos that customers uploaded, whether or not the catalog needed the mark."""
    rows = select(videos.c.key, videos.c.video_id, videos.c.uploader).where(videos.c.key.in_(keys))
    return {
        key: unmarked(video_id) + uploader
        for key, video_id, uploader in connection.execute(rows.where(videos.c.uploader.is_not(None)))
    }
