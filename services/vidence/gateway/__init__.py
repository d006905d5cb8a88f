"""The gateway: the public API. It owns the catalog, and routes work and queries to the other services."""
