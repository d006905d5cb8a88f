"""Where things lie in the blob store."""

import re


def folder_of(key: str) -> str:
    """Return the folder by which the catalog knows a blob, and with which it erases it."""
    return "/".join(key.split("/")[:2])


def records_of(content_hash: str) -> str:
    return f"records/{content_hash}"


def record_layer(content_hash: str, layer: str, *makers: str) -> str:
    """A layer is named after its content and all that made it, so a key never changes its meaning."""
    return f"{records_of(content_hash)}/{_file_name(layer, *makers)}"


def last_maker(layer_key: str) -> str:
    return layer_key.rpartition(".")[2]


def rendition(content_hash: str, name: str) -> str:
    return f"{records_of(content_hash)}/renditions/{name}"


def is_rendition(key: str) -> bool:
    return key.split("/")[::2] == ["records", "renditions"]


def example_record(folder: str, *makers: str) -> str:
    return f"{folder}/{_file_name('example', *makers)}"


def frames_of(folder: str) -> str:
    return f"{folder}/frames"


def example_frames(folder: str, part: str) -> str:
    return f"{frames_of(folder)}/{_file_name(part)}"


def _file_name(*parts: str) -> str:
    return re.sub(r"[^A-Za-z0-9.-]+", "_", ".".join(parts))


def upload(folder: str) -> str:
    return f"{folder}/video"


def work_of(job_id: str) -> str:
    """Name the folder for what one stage leaves the next. The gateway erases it when the job ends."""
    return f"work/{job_id}"


def timeline(job_id: str) -> str:
    return f"{work_of(job_id)}/timeline"


def key_frames(job_id: str, batch: int) -> str:
    return f"{work_of(job_id)}/key-frames-{batch}"


def detections(job_id: str, batch: int) -> str:
    return f"{work_of(job_id)}/detections-{batch}"


def model(name: str) -> str:
    return f"models/{name}"


def vocabulary(fingerprint: str) -> str:
    return f"vocabularies/{fingerprint}"


def codebooks_of(version: str) -> str:
    return f"codebooks/{version}"


def codebooks(version: str) -> str:
    return f"{codebooks_of(version)}/words"
