"""Bytes at rest: arrays, checksums, the blob store and the caches."""
