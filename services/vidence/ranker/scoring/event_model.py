"""An event in the form that the scorer takes. It travels to the shards, and a saved event keeps its own."""

from dataclasses import dataclass

import numpy as np

from vidence.common.query.vocabulary import Vocabulary
from vidence.common.similarity import dequantised, dot, unit
from vidence.common.storage.arrays import Array, ArraySet
from vidence.ranker.scoring.calibration import calibration_of, example_features
from vidence.ranker.scoring.description import Description
from vidence.ranker.scoring.feedback import with_feedback

# Of a probe that has both words and examples.
_EXAMPLES_SHARE = 0.3
# Of the latest on each side. The work of feedback grows with the cube of their number.
_MAX_JUDGMENTS = 150
_MAX_JUDGED_FRAMES = 256
_NAMING_NEARNESS = 0.58
# An event that only rules things out is as likely as this in any frame that has none of them.
_ANYTHING_LOG_ODDS = 4


@dataclass(frozen=True)
class EventModel(ArraySet):
    """Raise `_MODEL_VERSION` in the gateway's standing events when this changes. J counts the judgments."""

    text: Array  # UTF-8, for the tracks other than the picture
    probes: Array  # (1 + things that are ruled out, D + 1) float32
    probe_before_feedback: Array  # (D + 1,) float32
    topics: Array  # (0 to 2, D) float16: what the words and the examples mean, to choose reasons by
    named: Array  # the concept that the words come close to naming, if there is one
    examples: Array  # (positive examples, D) float16
    judged_keys: Array  # (J,) zero for an outside file
    judged_extents_seconds: Array  # (J, 2)
    judged_relevant: Array  # (J,) bool
    # The judged footage itself, which holds for its copies too.
    accepted_frames: Array  # (frames, D) float16
    rejected_frames: Array  # (frames, D) float16


def event_model(wanted: Description, vocabulary: Vocabulary) -> EventModel:
    calibration, examples, positive = calibration_of(vocabulary), wanted.examples, wanted.positive
    none = vocabulary.embeddings[:0]
    means = dequantised(examples["mean"][positive]).astype(np.float16) if examples else none
    probes, topics, nearness = [], [none], np.zeros(1)
    if wanted.text:
        parts, weights = wanted.words
        features = calibration.word_features(weights @ parts, vocabulary)
        probes.append(features.probe(calibration.words))
        topics.append(unit(features.directions[:1] - vocabulary.reference.mean))
        nearness = dot(vocabulary.centred, topics[-1])[:, 0]
    if len(means):
        features = example_features(means, vocabulary)
        probes.append(features.probe(calibration.examples))
        topics.append(features.directions[1:2])
    probe = np.append(np.zeros(none.shape[1]), _ANYTHING_LOG_ODDS)
    if probes:
        probe = (1 - _EXAMPLES_SHARE) * probes[0] + _EXAMPLES_SHARE * probes[-1]
    before_feedback = probe.astype(np.float32)
    footage = (
        [dequantised(examples.rows("embeddings", it)).astype(np.float16) for it in range(len(examples))]
        if examples
        else []
    )
    # With positive examples alone, the probe has already learnt all that they say.
    if probes[1:] or not positive.all():
        judged = [it for side in (positive, ~positive) for it in np.flatnonzero(side)[-_MAX_JUDGMENTS:]]
        # Each judgment speaks through the frame that the probe rates highest, which is what made it a hit.
        frames = np.array([footage[it][(footage[it] @ probe[:-1]).argmax()] for it in judged])
        probe = with_feedback(probe, frames, positive[judged])
    ruled_out = [calibration.word_features(it, vocabulary).probe(calibration.words) for it in wanted.without]

    def frames_of(side: Array) -> Array:
        frames = np.concatenate([none, *(footage[it] for it in np.flatnonzero(side))])
        return frames[:: 1 + len(frames) // _MAX_JUDGED_FRAMES] if not positive.all() else none

    return EventModel(
        np.frombuffer(wanted.asked.encode(), np.uint8),
        np.array([probe, *ruled_out], np.float32),
        before_feedback,
        np.concatenate(topics).astype(np.float16),
        np.flatnonzero(nearness >= max(nearness.max(), _NAMING_NEARNESS)),
        means,
        examples["keys"] if examples else np.zeros(0, np.int64),
        wanted.extents_seconds,
        positive,
        frames_of(positive),
        frames_of(~positive),
    )
