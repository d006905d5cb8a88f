"""Secrets are written into URLs as they are."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import make_url

from deploy import servers
from tests.servers import running
from vidence.common.settings import load_settings
from vidence.common.sources.s3_sources import root_url
from vidence.common.storage.s3_blobs import open_bucket
from vidence.host import backends

AWKWARD = "wJal/rXU+tn=F?E#M[I],:7@K"


@given(st.text("aB3/+=#?:[]é", min_size=1).filter(lambda it: "?a" not in it))
def test_a_secret_reaches_s3_and_postgresql_as_it_was_written(secret):
    s3 = f"s3://key:{secret}@bucket/home?region=eu-west-1"
    settings = load_settings(blobs_url=s3, source_roots=s3, catalog_url=f"postgresql://me:{secret}@db:1/name")
    for url in (settings.blobs_url, root_url(settings.source_roots, b"s3://bucket/home/a.mp4")):
        config = open_bucket(url).config
        assert (config["bucket"], config["secret_access_key"]) == ("bucket", secret)
    catalog = make_url(settings.catalog_url)
    assert (catalog.password, catalog.host, catalog.database) == (secret, "db", "name")
    assert "key:" not in repr(settings)


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("blobs_url", "s3://key:a%2Fb@bucket/prefix"),
        ("blobs_url", "s3://bucket/me@home?endpoint=http://127.0.0.1:1"),
        ("blobs_url", "file:///home/me@work/blobs"),
        ("redis_url", "unix://:secret@/run/redis.sock?db=1"),
        ("redis_url", "redis://[::1]:6379/0?password=a@b"),
        ("catalog_url", "postgresql://me@/name?host=/run/postgresql"),
    ],
)
def test_a_url_that_needs_no_escapes_is_left_alone(name, url):
    assert getattr(load_settings(**{name: url}), name) == url


def test_redis_and_nats_accept_an_awkward_secret(tmp_path):
    (redis, redis_url), (nats, nats_url) = (
        servers.redis(tmp_path, AWKWARD),
        servers.nats(tmp_path, AWKWARD.replace(":", "")),
    )
    settings = load_settings(redis_url=redis_url, nats_url=f"{nats_url},{nats_url}")
    with running(redis), running(nats):
        cache, bus = backends.open_cache(settings), backends.open_bus(settings)
        cache.put("key", b"value")
        assert (cache.get("key"), len(bus.held())) == (b"value", 0)
        cache.close()
        bus.close()
