"""What a run prints at its end."""

import pytest

import metasearch_sim
from metasearch_sim.cli.summary import print_summary


@pytest.mark.parametrize(("branching", "choice"), [([1], False), ([1, 1], False), ([2], True)])
def test_favourites_are_shown_only_where_there_is_a_choice(capsys, branching, choice):
    world = {"documents": 200, "queries": 20, "branching": branching, "ambiguous": 0}
    print_summary(metasearch_sim.run({"steps": 2, "replicates": 2, "world": world, "users": {"all": {"count": 9}}}))
    printed = capsys.readouterr().out
    assert ("Favourite categories" in printed, "profile error" in printed) == (choice, choice)
