"""Records live cameras, and indexes them as their scenes change."""
