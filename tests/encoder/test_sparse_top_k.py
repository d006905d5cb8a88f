import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from vidence.common.tracks.records import top_concepts
from vidence.encoder.sparse_top_k import count_concepts, normalise

# Can (2015), Table 3.1.
SCORES = np.array(
    [
        [0.13, 0.20, 0.04, 0.04, 0.07, 0.12, 0.19, 0.03, 0.02, 0.15],
        [0.08, 0.20, 0.07, 0.05, 0.06, 0.10, 0.06, 0.07, 0.21, 0.11],
        [0.17, 0.11, 0.10, 0.04, 0.09, 0.02, 0.12, 0.07, 0.17, 0.12],
        [0.15, 0.18, 0.07, 0.07, 0.05, 0.07, 0.21, 0.12, 0.01, 0.07],
        [0.06, 0.10, 0.04, 0.08, 0.16, 0.07, 0.15, 0.09, 0.16, 0.08],
    ]
)


def test_the_thesis_worked_example():
    top = top_concepts(SCORES, k=3)
    assert [set(frame + 1) for frame in top] == [{2, 7, 10}, {2, 9, 10}, {1, 7, 9}, {1, 2, 7}, {5, 7, 9}]
    assert count_concepts(top, np.ones(5), 10).tolist() == [2, 3, 0, 0, 1, 0, 4, 0, 3, 2]


@given(
    arrays(int, (6, 9), elements=st.integers(0, 4)),
    arrays(float, 6, elements=st.floats(0.1, 30)),
    st.integers(1, 9),
)
def test_it_equals_the_equations_written_plainly(scores, seconds, k):
    counts = [0.0] * 9
    for frame, weight in zip(scores, seconds, strict=True):
        for concept in sorted(range(9), key=lambda concept: (-frame[concept], concept))[:k]:
            counts[concept] += weight
    expected = [math.log(1 + count) / math.log(1 + max(counts)) for count in counts]
    np.testing.assert_allclose(normalise(count_concepts(top_concepts(scores, k), seconds, 9)), expected)
