"""Makes users' text safe to print."""

import re

# A file's name must not be able to move the cursor, pass for a second line, or reverse what follows it.
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    return _CONTROL_CHARACTER.sub(lambda match: repr(match[0])[1:-1], text)
