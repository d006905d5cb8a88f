"""Outside videos and images that are examples. They lie in the blob store, and never in the library."""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterable

from vidence.common import limits
from vidence.common.errors import Exhausted, InvalidInput, NotFound
from vidence.common.runtime.access import Access, caller
from vidence.common.storage import blob_keys
from vidence.common.storage.blobs import MissingBlob
from vidence.gateway.catalog import events, garbage
from vidence.gateway.context import Library

# A file counts for this much more than its size, for the record that is made of it.
_RECORD_BYTES = 2**20


def store(library: Library, chunks: Iterable[bytes], announced_bytes: int = 0) -> str:
    """Return the file's id. The same bytes get the same id, and so are decoded only once."""
    digest, max_bytes = hashlib.sha256(), library.runtime.settings.max_upload_bytes
    # A token that may not add videos must not be able to fill the disk with examples instead.
    is_reader = caller.get().access == Access.READ
    if is_reader:
        max_bytes = min(max_bytes, limits.READER_EXAMPLE_BYTES)
    too_large = Exhausted(f"The example is larger than the limit of {max_bytes:,} bytes.")
    if announced_bytes > max_bytes:
        raise too_large
    with tempfile.TemporaryFile(dir=library.runtime.settings.library) as spool:
        for chunk in chunks:
            if spool.tell() + len(chunk) > max_bytes:
                raise too_large
            digest.update(chunk)
            spool.write(chunk)
        if not (size_bytes := spool.tell()):
            raise InvalidInput("The example is an empty file.")
        file_id = digest.hexdigest()
        library.collect_garbage()
        with library.catalog.writing() as connection:
            events.release_file(connection, folder(file_id))
        spool.seek(0)
        with library.runtime.blobs.writer(blob_keys.upload(folder(file_id))) as file:
            shutil.copyfileobj(spool, file)
        mark_whole(library, folder(file_id))
    if is_reader:
        _charge(library, file_id, size_bytes + _RECORD_BYTES)
    return file_id


def _charge(library: Library, file_id: str, size_bytes: int) -> None:
    with library.catalog.writing() as connection:
        garbage.charge(connection, folder(file_id), events.owner(), size_bytes, limits.READER_QUOTA_BYTES)
    library.collect_garbage()


def folder(file_id: str, owner: str | None = None) -> str:
    """Each confinement has folders of its own, so an id is of no use to another customer."""
    if not re.fullmatch(r"[0-9a-f]{64}", file_id):
        raise InvalidInput("An example's file_id is not one that UploadExample gave out.")
    return f"examples/{hashlib.sha256(json.dumps([owner or events.owner(), file_id]).encode()).hexdigest()}"


def mark_whole(library: Library, folder: str) -> None:
    library.runtime.blobs.put(f"{folder}/whole", b"")


def check_kept(library: Library, file_id: str) -> None:
    """Asks for the empty marker, which saves fetching the file."""
    try:
        library.runtime.blobs.get(f"{folder(file_id)}/whole")
    except MissingBlob:
        raise NotFound("The example's file is no longer kept: upload it again.") from None
