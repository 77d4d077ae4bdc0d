from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from metasearch_sim.broker.paging import cut


@given(st.integers(0, 150), st.integers(1, 70), st.integers(1, 12), st.integers(0, 2**32), st.booleans())
def test_a_page_is_a_slice_of_a_stable_sort(searches, width, page, seed, rescored):
    rng = np.random.default_rng(seed)
    values = np.float32([-np.inf, -2, -1e-30, -0.0, 0.0, 0.5, 0.5000001, 3, np.inf])
    scores, rows = rng.choice(values, (searches, width)), rng.integers(0, 3, searches, np.int32)
    scores = scores if rescored else -np.sort(-scores)
    ranking = SimpleNamespace(docs=rng.integers(0, 999, (3, width), np.int32), sizes=rng.integers(0, width + 1, 3))
    offsets = rng.integers(0, 3, searches, np.int32) * page
    docs, slots = np.empty((2, searches, page), np.int32)
    cut(SimpleNamespace(scores=scores, rows=rows, ranking=ranking), offsets, docs, slots, rescored)
    for i, row in enumerate(rows):
        order = sorted(range(ranking.sizes[row]), key=lambda slot: -scores[i, slot])[offsets[i] :][:page]
        padding = [-1] * (page - len(order))
        assert slots[i].tolist() == order + padding
        assert docs[i].tolist() == ranking.docs[row, order].tolist() + padding
