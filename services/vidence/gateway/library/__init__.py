"""Lists, edits and shows the library's videos, and streams their changes."""
