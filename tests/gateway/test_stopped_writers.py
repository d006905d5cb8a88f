"""A process that stops inside a write must not hold the others up."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from filelock import FileLock

from vidence.common.errors import Unavailable
from vidence.common.index import shard
from vidence.gateway.catalog import customers, database


@pytest.fixture
def gateways(library, postgres_url):
    with (
        closing(database.Catalog(library, postgres_url, lambda: None)) as first,
        closing(database.Catalog(library, postgres_url, lambda: None)) as second,
    ):
        yield first, second


def write(catalog, name):
    with catalog.writing() as connection:
        customers.remember(connection, [name])


def written(catalog):
    with catalog.reading() as connection:
        return customers.tag_names(connection)


def test_a_silent_write_is_undone_once_another_gateway_needs_to_write(gateways):
    stopped, healthy = gateways
    with ThreadPoolExecutor() as pool, pytest.raises(Unavailable), stopped.writing() as connection:
        customers.remember(connection, ["undone"])
        pool.submit(write, healthy, "kept").result(30)
    write(stopped, "resumed")
    assert written(healthy) == {"kept", "resumed"}


def test_a_long_statement_is_waited_for(gateways):
    slow, other = gateways
    with ThreadPoolExecutor() as pool, slow.writing() as connection:
        pool.submit(write, other, "second")
        connection.exec_driver_sql("INSERT INTO customer_tags SELECT 'first' FROM pg_sleep(2.5)")
    assert written(other) == {"first", "second"}


def test_writers_that_wait_leave_the_connections_to_readers(gateways):
    catalog, _ = gateways
    with ThreadPoolExecutor(40) as pool, catalog.writing():
        for number in range(40):
            pool.submit(write, catalog, str(number))
        time.sleep(2)
        assert written(catalog) == set()
    assert len(written(catalog)) == 40


def test_a_replica_that_stops_with_the_lock_of_a_shared_index_holds_up_no_search(
    samples, library, monkeypatch
):
    monkeypatch.setattr(shard, "_CHECKPOINT_SECONDS", 0)
    assert samples.search("a street")
    with ThreadPoolExecutor() as pool, FileLock(library / "indexes/ranker-0/lock"):
        samples.remove("car.mp4")
        time.sleep(1)  # the ranker now tries to save its index
        samples.remove("bunny.mp4")
        assert len(pool.submit(samples.search, "a street").result(60)) == 2
