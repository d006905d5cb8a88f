"""What every service shares: settings, errors, records, the bus, the cache, blobs and RPC set-up."""
