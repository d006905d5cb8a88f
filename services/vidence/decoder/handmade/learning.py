"""Learns the codebooks from a sample of the library's local features."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from vidence.common.index.clustering import k_means
from vidence.common.storage.arrays import Array, view_arrays
from vidence.common.tracks.descriptors import DESCRIPTOR_WIDTHS

_FEATURES = 60_000
# A small library gets fewer words than the papers' 2,000 and 5,000.
_MIN_FEATURES_PER_WORD = 5


def learn(microshots: Iterable[bytes], count: int) -> Mapping[str, Array]:
    """Learn each descriptor's (words, D) from the local features of about `count` microshots."""
    random, samples = np.random.default_rng(0), defaultdict[str, list[Array]](list)
    for described in microshots:
        for name, features in sorted(view_arrays(described).items()):
            samples[name].append(features[random.permutation(len(features))[: _FEATURES // count]])
    return {name: _words(name, parts) for name, parts in samples.items()}


def _words(name: str, parts: Sequence[Array]) -> Array:
    features = np.concatenate(parts)
    words = min(DESCRIPTOR_WIDTHS[name], 1 + len(features) // _MIN_FEATURES_PER_WORD)
    return k_means(features, words, iterations=6).astype(np.float16)
