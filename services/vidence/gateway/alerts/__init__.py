"""Standing events: scores each new video against the saved events, and passes the matches on."""
