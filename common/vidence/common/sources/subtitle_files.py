"""The subtitle files that lie beside a video: talk.srt, talk.en.vtt or talk.mp4.ass for talk.mp4."""

import os
import re
from collections.abc import Iterable

from vidence.common.sources.walk import is_media

_SUBTITLES = re.compile(rb"(?!\._)(.+)\.(?:srt|vtt|ass|ssa)", re.IGNORECASE | re.DOTALL)
# A language, or a word such as "sdh". A number there more likely names another video.
_QUALIFIER = re.compile(rb"(.+)\.[a-z][a-z0-9_-]*", re.IGNORECASE | re.DOTALL)


def subtitles_in(folder: bytes) -> dict[bytes, list[bytes]]:
    """Return the paths of the subtitle files by that of their video, with the plainest name first."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return {}
    # A link could lead out of the folders that a server may read.
    names = [it.name for it in entries if _SUBTITLES.fullmatch(it.name) and it.is_file(follow_symlinks=False)]
    videos: dict[bytes, list[bytes]] = {}
    for entry in entries if names else ():
        if is_media(entry.name):
            for title in (entry.name, entry.name.rpartition(b".")[0]):
                videos.setdefault(title.lower(), []).append(entry.path)
    found: dict[bytes, list[bytes]] = {}
    for name in sorted(names, key=lambda it: (it.count(b"."), it)):
        for video in next((videos[title] for title in _titles(name.lower()) if title in videos), ()):
            found.setdefault(video, []).append(os.path.join(folder, name))
    return found


def _titles(name: bytes) -> Iterable[bytes]:
    title = _SUBTITLES.fullmatch(name)
    while title:
        yield title[1]
        title = _QUALIFIER.fullmatch(title[1])
