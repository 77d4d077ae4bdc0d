from metasearch_sim.study.api import prepare
from metasearch_sim.study.execution.check import description


def test_it_says_how_much_of_a_cohorts_interest_the_world_can_hardly_serve():
    world = {"documents": 500, "queries": 30, "ambiguous": 0, "demand": {"Film": 1, "Curling": 1e-9}}
    users = {"odd": {"count": 7, "interests": {"Film": 3, "Curling": 1}}}
    first, second = description(prepare({"world": world, "users": users}).arms["main"])
    assert first.startswith("World: 500 documents in 2 categories of 1 to 499 each, and 30 queries, of which 0")
    assert "odd: 7 users with the habits web, who most like Culture/Film (75%), Sport/Curling (25%). 25% of" in second
