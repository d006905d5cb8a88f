import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidence.common.similarity import centred_products, dequantised, dot, quantised, unit


@given(st.integers(0, 10**6), st.sampled_from([1, 3, 64, 768]), st.floats(1e-3, 1e3))
def test_a_quantised_row_is_near_its_vector_and_has_the_same_products_wherever_it_lies(seed, width, length):
    random = np.random.default_rng(seed)
    vectors, queries = unit(random.normal(size=(9, width))), length * unit(random.normal(size=(3, width)))
    rows = quantised(vectors)
    assert (np.vecdot(dequantised(rows), vectors) > 0.9999).all()
    assert np.linalg.norm(dequantised(rows), axis=1) == pytest.approx(1, abs=1e-5)
    assert dot(rows, queries) == pytest.approx(dequantised(rows) @ queries.T, abs=1e-4 * length)
    assert (np.vstack([dot(row[None], queries) for row in rows]) == dot(rows, queries)).all()
    centred = unit(dequantised(rows) - vectors[0] / 2) @ queries.T
    assert centred_products(rows, vectors[0] / 2, queries) == pytest.approx(centred, abs=1e-4 * length)


def test_zeros_stay_zeros():
    rows = quantised(np.zeros((2, 8)))
    assert not rows.any()  # which is also what an erased row holds
    assert not dot(rows, np.ones((1, 8))).any()
    assert not dot(quantised(np.ones((2, 8))), np.zeros((1, 8))).any()
