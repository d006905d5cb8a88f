"""From words or examples to the concepts that they are about: Can (2015), section 5.1.1."""

import numpy as np

from vidence.common.errors import InvalidInput
from vidence.common.query.vocabulary import Vocabulary
from vidence.common.similarity import dot, unit
from vidence.common.storage.arrays import Array
from vidence.ranker.methods.query import PreparingQuery

# Below this centred cosine, even the nearest concept has little to do with the words.
_RELATED = 0.45


def nearness_to_words(parts: Array, weights: Array, vocabulary: Vocabulary) -> Array:
    """(C,) from (parts, D) embeddings and their weights.

    The thesis matches noun phrases with concept descriptions word for word. Here their embeddings are
    compared. The square lets one part that names a concept outweigh several that come faintly near.
    """
    cosines = dot(vocabulary.centred, unit(parts - vocabulary.mean))
    nearness: Array = np.sqrt(np.maximum(cosines, 0) ** 2 @ weights)
    return nearness


def best(nearness: Array, count: int) -> Array:
    """The nearest concepts first, and none that is not near at all."""
    order = np.argsort(-nearness, kind="stable")[:count]
    return order[nearness[order] > 0].astype(np.int32)


def of_words(query: PreparingQuery, vocabulary: Vocabulary, count: int) -> Array:
    return best(nearness_to_words(*query.words, vocabulary), count)


def of_words_or_note(query: PreparingQuery, vocabulary: Vocabulary, count: int) -> Array:
    """For a method that has nothing but these concepts to go on."""
    concepts = of_words(query, vocabulary, count)
    if not len(concepts):
        raise InvalidInput("The words map to no concept: try the method 'auto', which needs none.")
    if dot(vocabulary.centred[concepts], unit(query.words[0] - vocabulary.mean)).max() < _RELATED:
        query.notes.append("No concept is close to these words, so the nearest were used. 'auto' needs none.")
    return concepts


def of_query(query: PreparingQuery, vocabulary: Vocabulary, count: int = 10) -> Array:
    """Those of the words, and then the clearest in the positive examples."""
    found = list(of_words(query, vocabulary, count)) if query.text else []
    if examples := query.examples:
        microshots = np.diff(examples.offsets("frame_concepts"))
        shares = np.repeat(query.positive / microshots, microshots)[:, None]
        clarity = shares * np.sqrt(examples["frame_scores"])
        found += list(best(np.bincount(examples["frame_concepts"].ravel(), clarity.ravel()), count))
    return np.array(list(dict.fromkeys(found)), np.int32)
