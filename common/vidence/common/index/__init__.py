"""A shard's index: immutable segments that follow the change log. Every sharded service uses it."""
