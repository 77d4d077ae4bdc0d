import pytest

from metasearch_sim.reporting.runs import short_keys
from metasearch_sim.reporting.wording import shortened

SCENARIO = {
    "users": {"fans": {"count": 1, "drift": 0}, "readers": {"count": 2, "drift": 0}},
    "engines": {"web": {"count": 3}},
    "broker": {"merge": {"kind": "rrf"}, "personalise": {"interest-tree": {"alpha": 0}}},
}
ALPHA = "broker.personalise.interest-tree.alpha"


@pytest.mark.parametrize(
    "names",
    [
        {f"arms.personal.{ALPHA}": "alpha", "users.*.drift": "drift", "broker.merge": "merge"},
        {"users.fans.drift": "fans.drift", "users.*.count": "users…count"},
        {f"arms.a.{ALPHA}": "a…alpha", f"arms.b.{ALPHA}": "b…alpha"},
    ],
)
def test_a_key_is_cut_to_what_tells_it_from_every_other(names):
    assert short_keys(list(names), [SCENARIO]) == names


def test_names_that_differ_only_in_the_middle_stay_different():
    names = [f"{'a' * 40}-{number}-{'z' * 40}" for number in range(3)]
    short = shortened(names, 28).values()
    assert len(set(short)) == 3
    assert max(map(len, short)) <= 28
