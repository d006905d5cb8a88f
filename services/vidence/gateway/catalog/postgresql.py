"""The catalog on PostgreSQL, where a gateway that hangs or vanishes must not hold the others up."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine, create_engine, exc, make_url, text

from vidence.common.errors import Unavailable

TOO_LONG = "54000"
_LOCK_NOT_AVAILABLE = "55P03"
_TRY_LOCK = "SET LOCAL lock_timeout = 250; SELECT FROM library FOR UPDATE; SET LOCAL lock_timeout TO DEFAULT"
# A long statement is left alone. Only a session for whose client the server has been waiting is ended.
_END_SILENT_WRITER = text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event_type = 'Client'
      AND state_change < clock_timestamp() - interval '1.5 seconds'
      AND pid IN (SELECT pid FROM pg_locks WHERE relation = 'library'::regclass AND granted
                  AND mode IN ('RowShareLock', 'RowExclusiveLock'))
""")

log = logging.getLogger(__name__)


def open_engine(url: str) -> Engine:
    # Without these, a call to a host that has vanished would wait for hours.
    keepalives = {"keepalives_idle": 5, "keepalives_interval": 1, "tcp_user_timeout": 10_000}
    return create_engine(
        make_url(url).set(drivername="postgresql+psycopg"),
        connect_args={"connect_timeout": 5, **keepalives},
        pool_pre_ping=True,
        pool_size=8,
        max_overflow=24,
    )


class WriteLock:
    """One process's way to the lock on the library's row."""

    def __init__(self, engine: Engine, patience_seconds: float) -> None:
        self._engine = engine
        self._patience_seconds = patience_seconds
        # Writers queue here, so that they take no connection from readers, and a process that stops leaves
        # one session in the others' way at most.
        self._turn = threading.Lock()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        deadline = time.monotonic() + self._patience_seconds
        if not self._turn.acquire(timeout=self._patience_seconds):
            raise self._busy()
        try:
            with self._engine.connect() as connection:
                while not _try_lock(connection):
                    if time.monotonic() > deadline:
                        raise self._busy()
                    if connection.execute(_END_SILENT_WRITER).all():
                        log.warning(
                            "a process fell silent while it wrote to the catalog: its write is undone"
                        )
                    connection.rollback()
                yield connection
                connection.commit()
        finally:
            self._turn.release()

    def _busy(self) -> Unavailable:
        return Unavailable(f"The catalog has been busy with another write for {self._patience_seconds:g} s.")


def _try_lock(connection: Connection) -> bool:
    try:
        connection.exec_driver_sql(_TRY_LOCK)
    except exc.OperationalError as error:
        if getattr(error.orig, "sqlstate", None) != _LOCK_NOT_AVAILABLE:
            raise
        connection.rollback()
        return False
    return True
