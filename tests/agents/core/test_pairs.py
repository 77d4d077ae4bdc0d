from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from metasearch_agents.core.pairs import PairTable

numbers = st.integers(0, 12) | st.just(2**31 - 1)


@given(st.lists(st.lists(st.tuples(numbers, numbers), max_size=80), max_size=4))
def test_a_pair_table_counts_as_a_counter_does(batches):
    table, counter = PairTable(), Counter()
    for batch in batches:
        table.add(*np.array(batch, int).reshape(-1, 2).T)
        counter.update(batch)
    assert dict(zip(zip(table.firsts, table.seconds, strict=True), table.values[:, 0], strict=True)) == counter
    grid = table.get(np.arange(14)[:, None], np.arange(-1, 14))[..., 0]
    assert grid.tolist() == [[counter[a, b] for b in range(-1, 14)] for a in range(14)]
