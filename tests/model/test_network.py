import networkx as nx
import numpy as np
import pytest

import metasearch_sim
from metasearch_sim import InputError

FOUR = {"users.everyone.count": 4}


def edges(model):
    return sorted(map(sorted, model.network.edges()))


@pytest.mark.parametrize(
    ("table", "friendships"),
    [
        ("small-world", 200 * 10 / 2),
        ({"kind": "scale-free", "friends": 6}, (200 - 3) * 3),
        ({"kind": "random", "friends": 9}, pytest.approx(900, abs=100)),
        ({"kind": "complete"}, 200 * 199 / 2),
    ],
)
def test_a_generator_makes_mutual_friendships(small, table, friendships):
    friends = small({"network": table}).population.friends
    assert friends.sum() / 2 == friendships
    assert (friends != friends.T).nnz == 0
    assert not friends.diagonal().any()


def test_a_ring_has_its_clustering_and_ignores_cohorts(small):
    model = small({"network.rewiring": 0, "users.other.count": 200})
    assert nx.average_clustering(model.network) == pytest.approx(3 * (10 - 2) / (4 * (10 - 1)))
    assert model.population.friends[:200, 200:].sum() / 2000 == pytest.approx(0.5, abs=0.06)


def test_arms_share_a_network_and_replicates_do_not(small):
    table = {"network": "small-world"}
    first = edges(small(table))
    assert edges(small(table, replicate=2)) != first != edges(small(table, seed=1))
    assert edges(small(table | {"broker.merge": "borda", "events.add-users.start": 2})) == first


def test_agents_know_their_friends(small):
    users = small(FOUR | {"network.edges": [[0, 1], [1, 0], [1, 2], [2, 2]]}).population.agents
    assert [user.friends.get("index") for user in users] == [[1], [0, 2], [1], []]
    users[2].remove()
    assert list(users[1].friends) == [users[0]]


def test_without_a_network_there_are_no_friends(small):
    for model in small(), small({"network.enabled": False}):
        assert model.population.friends is None
        with pytest.raises(InputError, match="only in a network"):
            model.population.agents[0].friends  # noqa: B018


@pytest.mark.parametrize(
    "text",
    [
        "source,target\n0,1\n1,2\n2,3\n",
        "Friend;User\r\n2;3\r\n1;0\r\n2;1\r\n",
        "0 1 {}\n1 2 {'weight': 2}\n2 3 {}\n",
        "# Nodes: 4\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n3\t4\n",
        "9,10\n10,200\n200,3000\n",
        "source,target\nzoe,ann lee\nann lee,bo\nbo,al\n",
    ],
)
def test_an_edge_list_is_read_as_it_was_saved(small, tmp_path, text):
    (tmp_path / "friends.txt").write_bytes(text.encode())
    assert edges(small(FOUR | {"network.edges": tmp_path / "friends.txt"})) == [[0, 1], [1, 2], [2, 3]]


def test_a_graph_from_python_is_kept_for_repeating_the_study(tmp_path):
    graph = nx.grid_2d_graph(1, 3)
    graph.add_node("alone")
    scenario = {"steps": 1, "world": {"documents": 300, "queries": 60}, "users": {"all": {"count": 4}}}
    metasearch_sim.run(scenario | {"network": graph}, out=tmp_path / "out", workers=1)
    model = metasearch_sim.build(tmp_path / "out" / "repeat.toml")
    assert np.array_equal(model.population.friends.toarray(), nx.to_numpy_array(graph))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"network": "read_gpickle"}, "network.kind: should be 'small-world'"),
        ({"network.friends": 5}, "even number"),
        ({"network.friends": 200}, "network: 200 users cannot have 200 friends"),
        ({"network": {"kind": "random", "rewiring": 0.2}}, "no use for 'rewiring'"),
        ({"network": "edges"}, "give `edges`"),
        ({"network": "complete", "users.everyone.count": 10_000}, "49,995,000 friendships"),
        ({"network": nx.karate_club_graph()}, "34 people, but there are 200 users"),
        ({"network": nx.path_graph(201)}, "201 people"),
        ({"network": nx.path_graph(200, nx.DiGraph)}, "directed"),
        ({"network.edges": [[0, 1], [2]]}, "pairs of users"),
    ],
)
def test_a_network_that_cannot_be_is_refused(small, changes, message):
    with pytest.raises(InputError, match=message):
        small(changes)
