"""Which of the server's own files a caller may have indexed."""

import os
from collections.abc import Sequence

from vidence.common.errors import Denied
from vidence.common.runtime.access import caller
from vidence.common.runtime.context import Runtime
from vidence.common.sources.walk import S3, printable
from vidence.gateway.ingest.sources import Sources


def permitted_sources(runtime: Runtime, paths: Sequence[bytes]) -> Sources:
    """The owner of the files may name any path. Others are held to the source roots, links included."""
    source_roots = runtime.settings.source_roots
    if runtime.embedded or caller.get().owns_files:
        return Sources(paths, source_roots, may_follow=lambda _: True)
    if caller.get().confined_to:
        raise Denied(
            "A token that is confined to a tag may upload videos, but not register the server's files."
        )
    folders = [root for root in source_roots if "://" not in root]
    roots = [os.path.join(os.path.realpath(os.fsencode(os.path.expanduser(root))), b"") for root in folders]

    def is_inside(real_path: bytes) -> bool:
        return any(os.path.join(real_path, b"").startswith(root) for root in roots)

    for path in paths:
        # Before any look at the path, so that the answer never tells what exists outside the roots.
        if path.startswith(S3):
            from vidence.common.sources.s3_sources import root_url  # slow to import

            if not root_url(source_roots, path):
                raise Denied("That S3 path is not under the server's VIDENCE_SOURCE_ROOTS.")
        elif not is_inside(os.path.realpath(path)):
            raise Denied(
                f"{printable(path)} is not under the server's VIDENCE_SOURCE_ROOTS: upload it instead."
            )
    return Sources(paths, source_roots, may_follow=is_inside)
