"""Prometheus metrics. docs/cluster.md says how to read them."""

from prometheus_client import Counter, Gauge, Histogram

_JOB_BUCKETS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000)

RPC_SECONDS = Histogram("vidence_rpc_seconds", "Time to answer a call.", ["method", "code"])
STAGE_SECONDS = Histogram(
    "vidence_stage_seconds", "Time that a job spent in a stage.", ["stage", "outcome"], buckets=_JOB_BUCKETS
)
INGEST_SECONDS = Histogram("vidence_ingest_seconds", "Time from queued to searchable.", buckets=_JOB_BUCKETS)
QUEUE_DEPTH = Gauge("vidence_queue_depth", "Jobs that wait for a stage.", ["queue"])
INDEX_LAG = Gauge("vidence_index_lag_changes", "Changes that a shard has yet to apply.", ["index"])
_CACHE_LOOKUPS = Counter("vidence_cache_lookups", "Cache look-ups by result.", ["kind", "result"])


def count_cache_lookup(kind: str, *, hit: bool) -> None:
    _CACHE_LOOKUPS.labels(kind, "hit" if hit else "miss").inc()
