"""In each table of jobs, a job waits, is claimed for the bus, and is recalled if the bus loses it."""

import time
import uuid
from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, Table, false, func, select, true

from vidence.common.storage import blob_keys
from vidence.gateway.catalog import garbage
from vidence.gateway.catalog.database import AnyRow
from vidence.gateway.catalog.lookup import Condition
from vidence.gateway.catalog.schema import jobs, staged, track_jobs
from vidence.internal.v1.bus_pb2 import Job

TABLES = (jobs, staged, track_jobs)
UNCLAIMED = {"job_id": None, "bus_epoch": None, "dispatched_at": None}

# Chooses jobs in any of the tables.
Choice = Callable[[Table], Condition]


def waiting(table: Table) -> Condition:
    return (table.c.failed == false()) & table.c.job_id.is_(None)


def _claimed(table: Table) -> Condition:
    return (table.c.failed == false()) & table.c.job_id.is_not(None)


def room(connection: Connection, table: Table, max_in_flight: int) -> int:
    return max(
        0, max_in_flight - connection.execute(select(func.count()).where(_claimed(table))).scalar_one()
    )


def claim(connection: Connection, table: Table, row: AnyRow, head: AnyRow, bus_epoch: str, **own: Any) -> Job:
    """Return the job of a row that also has its video's columns, for the model configuration in `head`."""
    job = Job(
        job_id=uuid.uuid4().hex,
        **{name: getattr(row, name) for name in ("video_key", "video_id", "generation", "content_hash")},
        **{name: getattr(head, name) for name in ("model", "image_size", "vocabulary")},
        **own,
    )
    marks = {"job_id": job.job_id, "bus_epoch": bus_epoch, "dispatched_at": time.time()}
    itself = (column == getattr(row, column.name) for column in table.primary_key)
    connection.execute(table.update().where(*itself).values(marks))
    return job


def claimed_ids(connection: Connection, among: Choice, *tables: Table) -> list[str]:
    queries = (select(table.c.job_id).where(_claimed(table), among(table)) for table in tables or TABLES)
    return [job_id for query in queries for job_id in connection.scalars(query)]


def recall(connection: Connection, *tables: Table, among: Choice = lambda _: true()) -> int:
    """Put the claimed jobs of some tables, or of all, back in the queue. Their results will be refused."""
    job_ids = claimed_ids(connection, among, *tables)
    for job_id in job_ids:
        garbage.release(connection, blob_keys.work_of(job_id))
    for table in (tables or TABLES) if job_ids else ():
        connection.execute(table.update().where(_claimed(table), among(table)).values(UNCLAIMED))
    return len(job_ids)
