"""Opens the catalog, brings its schema up to date, and hands out transactions."""

import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Row,
    create_engine,
    event,
    exc,
    inspect,
    select,
    text,
)

from vidence.common import limits
from vidence.common.errors import Damaged, InvalidInput, NotReady, Unavailable
from vidence.common.storage import reserve
from vidence.gateway.catalog import postgresql
from vidence.gateway.catalog.schema import library
from vidence.gateway.catalog.sqlite_requirements import check_sqlite_is_safe

_MIGRATIONS = Path(__file__).parent / "migrations"
_MIGRATION_LOCK = 0x76696465
# How long a writer waits for its turn.
_PATIENCE_SECONDS = 60

__all__ = ["AnyRow", "Catalog", "Connection"]

AnyRow = Row[*tuple[Any, ...]]


class Catalog:
    def __init__(
        self, folder: Path, url: str | None, on_change: Callable[[], None], *, has_reserve: bool = False
    ) -> None:
        """With no URL, the catalog is a SQLite file in `folder`."""
        self._folder = folder
        self._on_change = on_change
        self._has_reserve = has_reserve and not url
        # A longer path would not fit in a row of PostgreSQL's index.
        self.max_path_bytes = limits.POSTGRESQL_PATH_BYTES if url else math.inf
        self._engine = postgresql.open_engine(url) if url else _sqlite(folder)
        self._begin = (
            postgresql.WriteLock(self._engine, _PATIENCE_SECONDS).transaction if url else self._engine.begin
        )
        try:
            with self._explained():
                self._migrate(folder)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._explained(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that runs alone among writers."""
        if self._has_reserve:
            reserve.adjust(self._folder)
        with self._explained(), self._begin() as connection:
            before = connection.scalar(
                library.update().values(cursor=library.c.cursor).returning(library.c.cursor)
            )
            yield connection
            changed = connection.scalar(select(library.c.cursor)) != before
        if changed:
            self._on_change()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Every read sees the catalog as it stood at the first, and no writer waits."""
        with self.reading() as connection:
            is_sqlite = self._engine.name == "sqlite"
            connection.exec_driver_sql(
                "BEGIN" if is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield connection

    def empty_journal(self) -> None:
        """Call this after erasing, because SQLite's journal still holds the rows as they were."""
        if self._engine.name == "sqlite":
            with self.reading() as connection:
                # It gives up soon on a long reader, such as a backup. The last to close empties it anyway.
                connection.exec_driver_sql("PRAGMA busy_timeout = 1000")
                try:
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * _PATIENCE_SECONDS}")

    def damage(self) -> str:
        """What SQLite finds wrong with its file. PostgreSQL has tools of its own for that."""
        if self._engine.name != "sqlite":
            return ""
        with self.reading() as connection:
            verdict = str(connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one())
        return "" if verdict == "ok" else " ".join(verdict.split())

    def head(self) -> AnyRow:
        """The library's own row: its id, latest cursor and model."""
        with self.reading() as connection:
            return connection.execute(select(library)).one()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (exc.OperationalError, exc.InterfaceError) as error:
            if getattr(error.orig, "sqlstate", None) == postgresql.TOO_LONG:
                raise InvalidInput("A name is too long for PostgreSQL to index: shorten it.") from error
            cause = str(error.orig).splitlines()[0]
            # SQLite calls it an I/O error if it has no room for the files that even a reader needs.
            if self._engine.name == "sqlite" and shutil.disk_usage(self._folder).free < 2**20:
                cause = f"the disk of {self._folder} is full"
            raise Unavailable(f"The catalog cannot be used: {cause}.") from error
        except exc.TimeoutError as error:
            raise Unavailable("The catalog cannot be used: none of its connections came free.") from error
        except exc.DatabaseError as error:
            if type(error) is not exc.DatabaseError:
                raise
            raise Damaged(
                f"The catalog is damaged ({error.orig}): restore a backup into a new folder."
            ) from error

    def _migrate(self, folder: Path) -> None:
        # A revision is its file's number, so the usual start needs no import of Alembic, which is slow.
        known = sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))
        with self._engine.connect() as connection:
            has_version = inspect(connection).has_table("alembic_version")
            current = (
                connection.scalar(text("SELECT version_num FROM alembic_version")) if has_version else None
            )
        if current == known[-1]:
            return
        if current is not None and current not in known:
            raise NotReady(
                "A newer Vidence made this library, and it was left untouched: upgrade to open it."
            )

        from alembic import command, config

        with self._alone(folder) as connection:
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
            command.upgrade(settings, "head")

    @contextmanager
    def _alone(self, folder: Path) -> Iterator[Connection]:
        """A transaction for changing the schema, which processes that start together take in turn."""
        if self._engine.name == "sqlite":
            with FileLock(folder / "catalog.lock"), self._engine.begin() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver begins none before DDL
                yield connection
        else:
            with self._engine.begin() as connection:
                # A process that hangs here would keep every other from starting.
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")
                connection.execute(text("SELECT pg_advisory_xact_lock(:lock)"), {"lock": _MIGRATION_LOCK})
                yield connection


def _sqlite(folder: Path) -> Engine:
    check_sqlite_is_safe(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(f"The library folder {folder} cannot be made: {error.strerror}.") from error
    url = URL.create("sqlite", database=str(folder / "catalog.sqlite"))
    engine = create_engine(url, connect_args={"timeout": _PATIENCE_SECONDS}, pool_size=8, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            "PRAGMA secure_delete = ON"
        )

    return engine
