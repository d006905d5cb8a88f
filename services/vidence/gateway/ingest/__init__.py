"""Takes videos in by scans and uploads, and dispatches their jobs."""
