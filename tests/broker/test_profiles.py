import numpy as np
import pytest

from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_sim.broker.profiles import InterestTrees

TREE = Taxonomy.from_paths(["a/x", "a/y", "b"])
A, B, X, Y = map(TREE.find, "abxy")


def test_shares_count_an_inner_categorys_own_visits_and_fade():
    trees = InterestTrees(TREE, np.array([A, X, B]), accounts=2)
    trees.visit(1, np.array([0, 0]), np.array([X, X]))
    trees.visit(7, np.array([0, 0, 0]), np.array([A, B, B]))
    shares = trees.shares(np.array([0, 1]))
    assert shares[0, [A, X, Y, B]] == pytest.approx([0.25, 0.25, 0, 0.5])
    assert shares[1, [A, X, Y, B]] == pytest.approx([1 / 3, 1 / 3, 0, 1 / 3])


def test_no_visit_is_lost_between_threads():
    rng = np.random.default_rng(0)
    accounts, categories = rng.integers(0, 7, 200_000), rng.choice([X, B], 200_000)
    trees = InterestTrees(TREE, categories, accounts=7)
    trees.visit(1, accounts, categories)
    assert trees.stored[:, X].tolist() == np.bincount(accounts[categories == X]).tolist()
