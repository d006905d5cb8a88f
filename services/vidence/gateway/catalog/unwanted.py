"""What scans leave out at a user's wish: what is excluded by a glob, and what has been removed."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import Connection, func, select

from vidence.common import limits
from vidence.common.errors import InvalidInput, NotFound
from vidence.common.sources import verdicts
from vidence.common.sources.walk import Stamp, with_folders
from vidence.gateway.catalog import customers, edits, jobs
from vidence.gateway.catalog.files import SeenFile, known_files
from vidence.gateway.catalog.schema import exclusions, files, removed_files
from vidence.v1.video_pb2 import STATE_MISSING


def _mark(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def globs_for(connection: Connection, paths: Sequence[bytes]) -> list[tuple[bytes, str]]:
    """Return each glob, with its folder, that holds anywhere in these paths."""
    named, above = set(paths), {folder for path in paths for folder in (b"/", *with_folders(path))}
    rows = connection.execute(select(exclusions).order_by(exclusions.c.pattern))
    return [
        (row.folder, row.pattern)
        for row in rows
        if row.folder in above or b"/" in named or not named.isdisjoint(with_folders(row.folder))
    ]


def change_globs(
    connection: Connection, folders: Sequence[bytes], added: Iterable[str], forgotten: Collection[str]
) -> None:
    known = globs_for(connection, folders)
    if unknown := set(forgotten) - {glob for _, glob in known}:
        raise NotFound(f"'{min(unknown)}' is not excluded from these folders.")
    gone = [_mark(*it) for it in known if it[1] in forgotten]
    connection.execute(exclusions.delete().where(exclusions.c.exclusion_id.in_(gone)))
    for folder, glob in {(folder, glob) for glob in added for folder in folders} - set(known):
        connection.execute(
            exclusions.insert(), {"exclusion_id": _mark(folder, glob), "folder": folder, "pattern": glob}
        )
    if connection.execute(select(func.count()).select_from(exclusions)).scalar_one() > limits.EXCLUSIONS:
        raise InvalidInput(f"A library remembers {limits.EXCLUSIONS:,} exclusions at most.")


def note_removal(connection: Connection, key: int) -> None:
    """Call this before a user's removal. Clearing away a missing video says nothing against its footage."""
    video = jobs.video_row(connection, key)
    if video.state != STATE_MISSING and video.error != verdicts.CUT_SHORT:
        content_mark = _mark(video.content_hash, *sorted(edits.customer_of(connection, key).items()))
        for file in connection.execute(select(files).where(files.c.video_key == key)).all():
            _remember(connection, _mark(file.path, (file.size_bytes, file.modified_ns)), content_mark)


def _remember(connection: Connection, file_mark: str, content_mark: str) -> None:
    connection.execute(removed_files.delete().where(removed_files.c.file_mark == file_mark))
    connection.execute(removed_files.insert(), {"file_mark": file_mark, "content_mark": content_mark})


def removed_as_they_are(connection: Connection, found: Mapping[bytes, Stamp | None]) -> list[bytes]:
    """Return those of these files that were removed and have not changed, and so need not be read."""
    paths = {_mark(*it): it[0] for it in found.items()}
    marks = select(removed_files.c.file_mark).where(removed_files.c.file_mark.in_(paths))
    return [paths[mark] for mark in connection.scalars(marks)]


def without_removed(
    connection: Connection, group: Sequence[SeenFile], tags: Mapping[str, str], named: Collection[bytes]
) -> list[SeenFile]:
    """Leave out the files whose content was removed. One that is `named` ends that, for all its copies."""
    if not connection.scalar(select(removed_files.select().exists())):
        return list(group)
    customer, kept = sorted(customers.among(connection, tags).items()), []
    for seen in sorted(group, key=lambda it: it.path not in named):
        file_mark = _mark(seen.path, (seen.size_bytes, seen.modified_ns))
        content_mark = _mark(seen.content_hash, *customer)
        rows = (removed_files.c.content_mark == content_mark) | (removed_files.c.file_mark == file_mark)
        if seen.path in named:
            connection.execute(removed_files.delete().where(rows))
        elif connection.scalar(select(removed_files.select().where(rows).exists())) and not known_files(
            connection, [seen.path]
        ):
            _remember(connection, file_mark, content_mark)
            continue
        kept.append(seen)
    return kept
