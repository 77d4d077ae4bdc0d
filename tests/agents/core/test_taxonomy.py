import networkx as nx
import numpy as np
import pytest

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.taxonomy import Taxonomy

TREE = Taxonomy.from_paths(["Sport/Basketball/NBA", "Sport/Basketball/CBA", "Sport/News", "Science/News"])


def test_similarity_is_twice_the_shared_depth_over_the_depths():
    row = TREE.similarity()[TREE.find("NBA")]
    others = ["NBA", "CBA", "Sport/News", "Science/News"]
    assert [row[TREE.find(name)] for name in others] == pytest.approx([1, 4 / 6, 2 / 5, 0])


def test_a_name_may_be_typed_loosely_unless_that_is_ambiguous():
    assert TREE.names[TREE.find(" sport/basketball ")] == "Sport/Basketball"
    with pytest.raises(InputError, match="Science/News or Sport/News"):
        TREE.find("News")
    with pytest.raises(InputError, match="Did you mean 'Science'"):
        TREE.find("Sience")


def test_a_branchs_share_is_split_among_its_leaves():
    shares = TREE.spread({"Basketball": 6, "NBA": 1, "Science": 3}, TREE.leaves)
    named = {TREE.labels[node]: shares[node] for node in np.flatnonzero(shares)}
    assert named == pytest.approx({"NBA": 0.4, "CBA": 0.3, "News": 0.3})


def test_dividing_splits_the_largest_branch_first():
    assert {TREE.names[node] for node in TREE.divide(3)} == {"Science", "Sport/Basketball", "Sport/News"}
    assert len(TREE.divide(99)) == 4


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([("a", "b"), ("b", "a")], "cycle: a > b > a"),
        ([("a", "c"), ("b", "c")], "'c' has several parents"),
        ([(str(n), str(n + 1)) for n in range(40)], "limit is 32"),
    ],
)
def test_what_is_not_a_tree_is_refused(edges, message):
    with pytest.raises(InputError, match=message):
        Taxonomy(nx.DiGraph(edges))
