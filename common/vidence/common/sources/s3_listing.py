"""Lists a prefix of S3 with AWS's own client, which accepts every key."""

import errno
import os
from collections.abc import Iterator
from typing import Any

import botocore.session
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from obstore.store import S3Store


def every_object(store: S3Store, prefix: str) -> Iterator[dict[str, Any]]:
    """With the store's own endpoint and keys, and in the form in which the store lists them."""
    # The store reads some variables that AWS's client does not, such as AWS_ENDPOINT.
    settings: dict[str, Any] = {name[4:].lower(): it for name, it in os.environ.items() if name[:4] == "AWS_"}
    settings |= store.config
    is_anonymous = str(settings.get("skip_signature")).lower() in {"true", "1"}
    try:
        client = botocore.session.Session().create_client(
            "s3",
            region_name=settings.get("region"),
            endpoint_url=settings.get("endpoint"),
            aws_access_key_id=settings.get("access_key_id"),
            aws_secret_access_key=settings.get("secret_access_key"),
            aws_session_token=settings.get("session_token"),
            config=Config(signature_version=UNSIGNED if is_anonymous else None, read_timeout=30),
        )
        pages = client.get_paginator("list_objects_v2")
        for page in pages.paginate(Bucket=settings["bucket"], Prefix=prefix and f"{prefix}/"):
            for found in page.get("Contents", ()):
                yield {
                    "path": found["Key"],
                    "size": found["Size"],
                    "e_tag": found.get("ETag"),
                    "last_modified": found["LastModified"],
                }
    except (BotoCoreError, ClientError) as error:
        raise OSError(errno.EIO, str(error).rstrip(".")) from error
