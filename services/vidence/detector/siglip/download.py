"""Fetches a checkpoint's files from Hugging Face, and says how far it has come."""

import logging
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.utils.tqdm import tqdm

from vidence.common.errors import Unavailable
from vidence.detector.siglip import Checkpoint

_REPORTED_BYTES = 150_000_000

log = logging.getLogger(__name__)


class _LoggedProgress(tqdm):
    """Log lines reach a terminal, a pipe and a server's log alike, which a bar does not."""

    n: float

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

    def update(self, n: float = 1) -> None:
        before, self.n = self.n, self.n + n
        if self.total and self.n // _REPORTED_BYTES > before // _REPORTED_BYTES:
            log.info("Downloading the model: %d%%", 100 * self.n / self.total, extra={"notice": True})


def download(checkpoint: Checkpoint, file: str) -> Path:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(
            huggingface_hub.hf_hub_download(
                checkpoint.repository, file, revision=checkpoint.revision, tqdm_class=_LoggedProgress
            )
        )
    except Exception as error:  # the hub client lets its HTTP library's own errors through
        raise Unavailable(
            f"The model {checkpoint.repository} is not cached yet and could not be downloaded from "
            f"huggingface.co ({type(error).__name__}): check the network and the free disk space, "
            "then try again."
        ) from error
