"""Builds ONNX graphs from the published weights of SigLIP (Zhai et al., 2023) and SigLIP 2."""

from dataclasses import dataclass

# Raise this when the graphs change, so that cached ones are built again.
GRAPH_VERSION = 2


@dataclass(frozen=True)
class Checkpoint:
    repository: str
    revision: str
    tokenizer: str  # a file in the repository
    padding_token: int
    gigabytes: float
    # Goes into a vocabulary's fingerprint, which names the model too.
    fingerprint_salt: str

    @property
    def name(self) -> str:
        return f"{self.repository}@{self.revision[:12]}"


DEFAULT = Checkpoint(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "tokenizer.model",
    padding_token=0,
    gigabytes=1.5,
    fingerprint_salt="siglip2",
)
# A library keeps the model that it was indexed with until it is reindexed.
FIRST = Checkpoint(
    "google/siglip-base-patch16-224",
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "tokenizer.json",
    padding_token=1,
    gigabytes=0.8,
    fingerprint_salt="",
)
CHECKPOINTS = {it.name: it for it in (DEFAULT, FIRST)}
