"""Says whether, and when, one video shows an event. No answer here depends on the rest of the library."""
