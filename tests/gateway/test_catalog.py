import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from vidence.common.errors import Damaged, NotReady
from vidence.common.runtime.access import Access, Caller, caller
from vidence.gateway.catalog import changes, claims, customers, edits, jobs, lookup, schema, uploads
from vidence.gateway.catalog.database import Catalog
from vidence.gateway.catalog.schema import metadata
from vidence.v1.library_pb2 import UploadHeader
from vidence.v1.video_pb2 import QUALITY_DEFAULT, STATE_PENDING, STATE_SEARCHABLE


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
    return request.getfixturevalue("postgres_url") if request.param == "postgresql" else None


@pytest.fixture
def catalog(library, url):
    catalog = Catalog(library, url, lambda: None)
    yield catalog
    catalog.close()


def add(catalog, video_id):
    content = jobs.Content(1, f"hash-{video_id}", 1, video_id, f"uploads/{video_id}")
    with catalog.writing() as connection:
        key = edits.add_video(connection, video_id, content)
        jobs.queue(connection, key, content, QUALITY_DEFAULT)
    return key


def finished_job(connection):
    (job,) = jobs.dispatch(connection, "epoch", max_in_flight=10)
    job.record.layers["microshots"] = f"records/{job.content_hash}/microshots"
    return job


def test_the_migrations_build_the_schema(catalog):
    with catalog.reading() as connection:

        def is_for_this_database(item, *_):
            return getattr(item, "_ddl_if", None) is None or item._ddl_if.dialect == connection.dialect.name

        context = MigrationContext.configure(connection, opts={"include_object": is_for_this_database})
        assert compare_metadata(context, metadata) == []


def test_writers_at_once_log_changes_with_no_gap(catalog):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: add(catalog, f"v{number}"), range(40)))
    with catalog.reading() as connection:
        assert [row.cursor for row in changes.changes_after(connection, 0)] == list(range(1, 41))


def test_a_result_is_committed_once(catalog):
    key = add(catalog, "a")
    with catalog.writing() as connection:
        job = finished_job(connection)
        jobs.commit(connection, job)
        jobs.commit(connection, job)
        assert (jobs.video_row(connection, key).state, changes.head(connection)) == (STATE_SEARCHABLE, 2)


def test_the_result_for_a_deleted_video_does_not_land_on_its_namesake(catalog):
    old = add(catalog, "a")
    with catalog.writing() as connection:
        job = finished_job(connection)
        edits.delete_video(connection, old)
    new = add(catalog, "a")
    with catalog.writing() as connection:
        jobs.commit(connection, job)
        assert new != old
        assert jobs.video_row(connection, new).state == STATE_PENDING


def test_a_deletion_releases_what_an_interrupted_replacement_has_written(catalog):
    key = add(catalog, "a")
    with catalog.writing() as connection:
        jobs.commit(connection, finished_job(connection))
        jobs.queue(connection, key, jobs.Content(2, "newer", 1, "a", "uploads/newer"), QUALITY_DEFAULT)
        finished_job(connection)
        claims.recall(connection)
        edits.delete_video(connection, key)
        assert "records/newer" in connection.scalars(schema.garbage.select()).all()


def test_a_library_from_a_newer_version_is_refused(library):
    Catalog(library, None, lambda: None).close()
    with sqlite3.connect(library / "catalog.sqlite") as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(NotReady, match="newer Vidence"):
        Catalog(library, None, lambda: None)


def test_a_catalog_that_is_no_database_is_reported(library):
    library.mkdir()
    (library / "catalog.sqlite").write_text("not a database " * 100)
    with pytest.raises(Damaged, match="catalog is damaged"):
        Catalog(library, None, lambda: None)


@pytest.fixture
def upgraded(library, url, monkeypatch):
    """From the first release's schema. The operator uploaded two videos for a customer, and removed one."""
    monkeypatch.setenv("VIDENCE_CONFINED_TOKENS", '[{"token": "t", "tag": "customer=acme"}]')
    upgrade, tags = command.upgrade, {"customer": "acme", "who": "me"}

    def from_an_older_library(settings, head):
        upgrade(settings, "0009")
        connection = settings.attributes["connection"]
        removal = {"cursor": 1, "kind": 1, "video_key": 1, "video_id": "gone", "generation": 1}
        connection.execute(schema.changes.insert(), removal | {"last_tags": tags})
        replaced = jobs.Content(2, "newer", 1, "kept", "uploads/kept")
        video = {"key": 2, "video_id": "kept", "state": STATE_SEARCHABLE, **vars(replaced)}
        connection.execute(schema.videos.insert(), video)
        edits.write_tags(connection, 2, tags)
        for key, name in enumerate(["gone", "kept"], 1):
            receipt = {"video_key": key, "video_id": name, "content_hash": "f", "cursor": 0}
            connection.execute(schema.receipts.insert(), {"idempotency_key": f'[{{}}, "{name}"]', **receipt})
        upgrade(settings, head)

    monkeypatch.setattr(command, "upgrade", from_an_older_library)
    with closing(Catalog(library, url, lambda: None)) as catalog, catalog.writing() as connection:
        customers.remember(connection, ["customer"])
        yield connection


def test_an_upgrade_keeps_videos_and_forgets_what_removed_ones_left(upgraded):
    (video,) = lookup.read_videos(upgraded, [1, 2]).values()
    assert (video.video_id, video.generation, video.tags) == ("kept", 2, {"customer": "acme", "who": "me"})
    assert changes.changes_after(upgraded, 0)[0].last_tags == {"customer": "acme"}
    hashes = {(row.video_id, row.content_hash) for row in upgraded.execute(schema.receipts.select())}
    assert hashes == {("gone", ""), ("kept", "f")}


def test_a_repeat_from_before_an_upgrade_undoes_no_replacement_and_no_removal(upgraded):
    def repeat(name):
        caller.set(Caller(Access.WRITE))
        header = UploadHeader(video_id=name, idempotency_key=name, tags={"customer": "acme"})
        return uploads.enter(upgraded, header, jobs.Content(1, "f", 1, name))

    assert copy_context().run(repeat, "kept").video.content_hash == "newer"
    with pytest.raises(NotReady, match="deleted since"):
        copy_context().run(repeat, "gone")
