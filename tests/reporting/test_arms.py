"""A report leads with the scenario's question, its arms in words, and its first contrast."""

import re
import tomllib
from importlib.resources import files

import pytest

import metasearch_sim
from metasearch_sim.cli.summary import print_summary
from metasearch_sim.reporting.findings import findings
from metasearch_sim.reporting.page import panels


@pytest.fixture(scope="module")
def results():
    return metasearch_sim.run(
        {
            "description": "Do short pages lose clicks?",
            "steps": 3,
            "world": {"documents": 300, "queries": 30},
            "users": {"many": {"count": 20}, "few": {"count": 10}},
            "publishers": {"sites": {}},
            "arms": {
                "usual": {},
                "short": {"about": "Pages hold three results.", "broker.page": 3},
                "control": {"broker.depth": 15},
            },
            "analysis": {"contrasts": {"lost": {"arm": "short", "cohort": "few", "measure": "click_through"}}},
        }
    )


def bare(text):
    return re.sub("[\u2068\u2069]", "", text)


def test_an_arm_is_told_in_the_scenarios_words_or_else_by_its_settings(results):
    found = findings(results)
    assert [(arm, bare(words)) for arm, words in found.arms.items()] == [
        ("short", "Pages hold three results."),
        ("usual", "The broker merges by “rank-secount”, and does not personalise."),
        ("control", "Compared with “usual”, it set broker.depth = 15."),
    ]
    assert list(map(bare, found.changes)) == ["Compared with “usual”, the arm “short” set broker.page = 3."]


def test_the_first_figure_and_the_trees_are_of_the_first_contrast(results):
    first, *others = panels(results)
    figure = first.draw(**first.defaults)
    assert figure["layout"]["yaxis"]["title"]["text"] == "clicks per search"
    assert [line["name"] for line in figure["data"]] == ["usual (few)", "short (few)"]
    logged = results.cohorts.filter(arm="short", cohort="few")["click_through"].to_list()
    assert figure["data"][1]["y"] == pytest.approx(logged, rel=1e-3)
    (tree,) = (panel for panel in others if panel.name == "tree")
    assert (tree.defaults["arm"], tree.defaults["cohort"]) == ("short", "few")


def test_menus_have_labels_and_no_figure_opens_on_a_flat_line(results):
    by_name = {panel.name: panel for panel in panels(results)}
    assert by_name["measure"].menus["measure"]["latency"] == "latency (s)"
    assert list(by_name["publishers"].menus["measure"])[-2:] == ["publishers_left", "supply_entropy"]


def test_the_terminal_opens_with_the_same(results, capsys):
    print_summary(results)
    _, question, arm, _, _, answer, *_ = capsys.readouterr().out.splitlines()
    assert (question, arm) == ("Do short pages lose clicks?", "  short: Pages hold three results.")
    assert answer.startswith("“lost”: On step 3, clicks per search for “few” was")


def test_every_bundled_arm_has_a_sentence():
    for path in (path for path in files("metasearch_scenarios").iterdir() if path.name.endswith(".toml")):
        assert all(arm.get("about") for arm in tomllib.loads(path.read_text("utf-8"))["arms"].values()), path.name
