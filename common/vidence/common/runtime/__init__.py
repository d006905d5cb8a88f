"""What a service runs on: the bus, its peers, gRPC, access, logs and metrics."""
