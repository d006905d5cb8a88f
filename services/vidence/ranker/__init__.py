"""The ranker: orders videos for a query."""
