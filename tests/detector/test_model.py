from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import media
from vidence.common.errors import NotReady
from vidence.common.settings import Settings
from vidence.detector import concepts
from vidence.detector.detection import Detection
from vidence.detector.model import Model, built_folder, load_model
from vidence.detector.sessions import cuda_is_installed
from vidence.detector.siglip.linear import Affine


@pytest.fixture(scope="module")
def model():
    return load_model(Settings(device="cpu"))


@pytest.fixture(scope="module")
def exact():
    return Model(built_folder(Settings().model_cache, weight_bits=32), threads=2)


@pytest.fixture(scope="module")
def pixels():
    return np.stack([media.real_picture(clip, (224, 224)) for clip in (media.BUNNY, media.BIKES, media.CAR)])


def test_int8_stays_close_to_float32(model, exact, pixels):
    assert (model.embed_images(pixels) * exact.embed_images(pixels)).sum(axis=1).mean() > 0.99
    for text in ("a horse", "two children build a sandcastle near the waves"):
        assert model.embed_text(text) @ exact.embed_text(text) > 0.99


def test_an_embedding_does_not_depend_on_its_batch(model, pixels):
    np.testing.assert_array_equal(model.embed_images(pixels)[1], model.embed_images(pixels[1:2])[0])


def test_the_vocabulary_is_broad_and_has_no_repeats():
    vocabulary = concepts.built_in_concepts()
    assert len(set(vocabulary.names)) == len(vocabulary.names) >= 2000


def test_the_shipped_embeddings_are_those_of_the_vocabulary(exact):
    vocabulary = concepts.built_in_concepts()
    assert (concepts.FOLDER / vocabulary.embeddings_name(exact)).exists(), "run 'make vocabulary'"
    embeddings = concepts.concept_embeddings(exact, vocabulary)
    for number in (0, 1000, -1):
        assert embeddings[number] @ exact.embed_text(vocabulary.descriptions[number]) > 0.999


def test_concepts_name_what_is_seen(model, pixels):
    vocabulary = concepts.built_in_concepts()
    embeddings = model.embed_images(pixels).astype(np.float16)
    scores = Detection.built_in(model).of(embeddings).concept_scores
    np.testing.assert_allclose(scores.sum(axis=1), 1, rtol=1e-5)
    assert "rabbit" in [vocabulary.names[number] for number in np.argsort(-scores[0])[:10]]


@given(st.integers(0, 2**32 - 1))
def test_balancing_two_layers_leaves_their_result_alone(seed):
    random = np.random.default_rng(seed)
    first, second = (Affine(random.normal(size=(5, 5)), random.normal(size=5)) for _ in range(2))
    x, balance = random.normal(size=5), (random.normal(size=5), random.uniform(0.1, 10, 5))

    def through(*layers):
        y = x
        for layer in layers:
            y = layer.weight @ y + layer.bias
        return y

    np.testing.assert_allclose(through(first.then(*balance), second.after(*balance)), through(first, second))


@pytest.mark.skipif(cuda_is_installed(), reason="the CUDA provider is installed")
def test_asking_for_cuda_without_it_is_an_error():
    with pytest.raises(NotReady, match="CUDA cannot be used"):
        load_model(Settings(device="cuda"))


def test_a_text_has_the_same_embedding_alone_and_in_a_crowd(model):
    alone = model.embed_text("a horse in a field")
    with ThreadPoolExecutor(4) as pool:
        for crowded in pool.map(model.embed_text, ["a horse in a field"] * 12):
            np.testing.assert_array_equal(crowded, alone)
