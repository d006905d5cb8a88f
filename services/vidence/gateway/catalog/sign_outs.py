"""The browser sessions that have been ended, so that every gateway refuses them."""

import time

from sqlalchemy import Connection, select

from vidence.gateway.catalog.schema import sign_outs


def has(connection: Connection, session_id: str) -> bool:
    return (
        connection.scalar(select(sign_outs.c.expires_at).where(sign_outs.c.session_id == session_id))
        is not None
    )


def add(connection: Connection, session_id: str, expires_at: float) -> None:
    """Record the session, and forget those that have expired anyway."""
    connection.execute(sign_outs.delete().where(sign_outs.c.expires_at < time.time()))
    if not has(connection, session_id):
        connection.execute(sign_outs.insert(), {"session_id": session_id, "expires_at": expires_at})
