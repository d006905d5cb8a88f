"""Live cameras: their API, and what their decoders report."""
