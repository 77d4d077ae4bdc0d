import pytest

from metasearch_sim import InputError
from metasearch_sim.broker import plugins
from metasearch_sim.model.scenario.overrides import override, parse_settings


@pytest.fixture(autouse=True)
def registered():
    plugins.load()


@pytest.mark.parametrize(
    ("before", "changes", "after"),
    [
        ({"kind": "rrf", "k": 5}, {"broker.merge": "rrf"}, {"kind": "rrf", "k": 5}),
        ({"kind": "rrf", "k": 5}, {"broker.merge": "borda"}, {"kind": "borda"}),
        ({"b": 1}, {"broker.merge": "rank-secount"}, {"kind": "rank-secount", "b": 1}),
        ({"b": 1}, {"broker.merge.k": 5, "broker.merge.kind": "rrf"}, {"kind": "rrf", "k": 5}),
        ("rrf", {"broker": {"merge": {"k": 5}}}, {"kind": "rrf", "k": 5}),
        ({"base": "rrf"}, {"broker.merge.base.k": 5}, {"base": {"kind": "rrf", "k": 5}}),
    ],
)
def test_tables_merge_key_by_key_and_a_new_kind_drops_the_old_parameters(before, changes, after):
    document = {"broker": {"merge": before, "page": 5}}
    assert override(document, changes) == {"broker": {"merge": after, "page": 5}}
    assert document["broker"]["merge"] is before


def test_a_star_reaches_every_cohort_and_quotes_keep_a_dot():
    document = {"users": {"a": {"interests": "niche"}, "b": {}}}
    changed = override(document, parse_settings(["users.*.drift=0.1", 'users.a.interests."cs.LG" = 1']))
    assert changed == {"users": {"a": {"interests": {"cs.LG": 1}, "drift": 0.1}, "b": {"drift": 0.1}}}


def test_new_stages_run_in_the_order_written_and_an_empty_table_removes_them():
    stages = {"first": {"alpha": 1}, "second": {"kind": "interest-tree"}}
    changed = override({}, {"broker.personalise": stages})
    assert list(changed["broker"]["personalise"]) == ["first", "second"]
    assert override(changed, {"broker.personalise": {}}) == {"broker": {"personalise": {}}}


def test_a_misspelt_cohort_does_not_become_a_new_one():
    with pytest.raises(InputError, match="Did you mean 'everyone'"):
        override({"users": {"everyone": {}}}, {"users.evryone.count": 5})
