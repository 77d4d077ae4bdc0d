import itertools

import numpy as np
import pytest

from metasearch_sim import Merge
from metasearch_sim.offline.testing import check_merge


def by_votes(lists):
    docs = [doc for each in lists.values() for doc in each]
    return {doc: docs.count(doc) for doc in docs}


def first_come(lists):
    return [doc for each in lists.values() for doc in each]


class Undefined(Merge):
    def scores(self, pool):
        return np.where(pool.votes > 1, 1, np.nan)


class Short(Merge):
    def scores(self, pool):
        return pool.votes[1:]


class Meddling(Merge):
    def scores(self, pool):
        pool.lists.scores[:] = 0
        return pool.votes


class Restless(Merge):
    calls = 0

    def scores(self, pool):
        self.calls += 1
        return pool.votes * self.calls


class Unrepeatable(Merge):
    copies = itertools.count()

    def setup(self):
        self.sign = (-1) ** next(self.copies)

    def scores(self, pool):
        return pool.votes * self.sign


def test_sound_merges_pass():
    check_merge(by_votes)
    check_merge(first_come, engine_order_matters=True)
    check_merge("rrf", weights={"a": 0.3, "c": 2})


@pytest.mark.parametrize(
    ("merge", "fault"),
    [
        (first_come, "order of the engines"),
        (Undefined, "NaN"),
        (Short, "one score to each"),
        (Meddling, "changed the lists"),
        (Restless, "second call"),
        (Unrepeatable, "two copies"),
    ],
)
def test_each_breach_is_caught(merge, fault):
    with pytest.raises(AssertionError, match=fault):
        check_merge(merge)
