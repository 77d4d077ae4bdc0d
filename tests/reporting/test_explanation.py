import math
import re
from decimal import Decimal

import pytest

import metasearch_sim
from metasearch_agents.core.registry import REGISTRY
from metasearch_sim import InputError, UserAgent, explain


def sums(text):
    """Return each printed score, with its terms by stage."""
    return [
        (
            Decimal(score),
            {name: Decimal(term.replace(" ", "")) for term, name in re.findall(r"([-+]? ?[\d.]+) (\S+)", rest)},
        )
        for score, rest in re.findall(r"Score +(\S+) = (.*);", text)
    ]


@pytest.mark.parametrize("user", range(5))
def test_the_printed_terms_add_up_to_the_scores_that_order_the_page(study, user):
    page = sums(explain(study, user, 9))
    assert len(page) == 10
    for score, terms in page:
        assert list(terms) == ["merge", "interest-tree", "wish-list"]
        assert sum(terms.values()) == score
    scores = [score for score, _ in page]
    assert scores == sorted(scores, reverse=True)


def test_the_interest_trees_term_follows_its_formula():
    """Someone who only ever clicks one category has J = 1 there, so the term is alpha·(1 - I)."""
    results = metasearch_sim.run(
        {
            "steps": 6,
            "world": {"documents": 200, "queries": 10, "branching": [1]},
            "users": {"all": {"count": 3, "clicks": "perfect", "activity_spread": 0}},
            "broker": {"personalise": {"interest-tree": {"alpha": 0.4}}},
        }
    )
    page = sums(explain(results, 0, 6))
    assert page
    for _, terms in page:
        assert float(terms["interest-tree"]) == pytest.approx(0.4 * (1 - float(terms["merge"])), abs=2e-4)


def test_the_counts_agree_with_the_engines_and_with_the_formula_for_rank(study):
    found = re.findall(
        r"Engines +(.*)\n +Counts +SECount (\d+) of (\d+), UserCount (\d+), Rank (\S+)", explain(study, 0, 12)
    )
    assert len(found) == 10
    assert any(float(row[-1]) for row in found)
    for engines, votes, answered, clicks, rank in found:
        assert engines.count("#") == int(votes)
        assert float(rank) == pytest.approx(int(clicks) * math.log10(int(answered) / int(votes)) / int(votes), abs=1e-4)


def test_the_command_shows_the_chosen_runs_page_and_clicks(study, cli):
    done = cli("explain", study, "--user", 1, "--step", 3, "--arm", "plain", "--replicate", 2)
    rows = metasearch_sim.load(study).searches.filter(arm="plain", replicate=2, user=1, step=3)
    assert rows.height == 10
    assert re.findall(r"\[(d\d+),", done.stdout) == rows["doc"].to_list()
    assert [act == "clicked" for act in re.findall(r"User +(clicked|no click)", done.stdout)] == rows[
        "clicked"
    ].to_list()
    assert "interest-tree;" not in done.stdout


def test_a_sweep_point_is_chosen_by_its_values(sweep):
    text = explain(sweep, 0, 2, point={"broker.merge": "borda", "broker.page": 5, "users.*.drift": 0.2})
    assert "users.*.drift = 0.2, broker.merge = borda, broker.page = 5" in text
    assert len(sums(text)) == 5


def test_an_unsampled_user_is_told_who_was_sampled(study, cli):
    done = cli("explain", study, "--user", 50, "--step", 3)
    assert done.returncode == 2
    assert "user 50 was not sampled. Sampled users: 0-9, 80-89." in done.stderr


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"step": 13}, "Logged steps: 1-12"),
        ({"step": 10**50}, "so large a number"),
        ({"step": 1, "arm": "plan"}, "Did you mean 'plain'"),
        ({"step": 1, "replicate": 5}, "has 1 to 4"),
        ({"step": 1, "point": {"seed": 1}}, "unknown swept key 'seed'"),
    ],
)
def test_a_page_that_was_not_kept_is_refused_with_the_choices(study, choice, message):
    with pytest.raises(InputError, match=message):
        explain(study, 0, **choice)


def test_a_day_without_a_search_names_the_days_with_one(study):
    searched = set(metasearch_sim.load(study).searches.filter(arm="personal", replicate=1, user=80)["step"])
    with pytest.raises(InputError, match=rf"did not search.*Steps with a page: {min(searched)}\b"):
        explain(study, 80, min({*range(1, 13)} - searched))


def test_a_title_cannot_steer_the_terminal(marked_up):
    text = explain(metasearch_sim.run(marked_up), 0, 2)
    assert "\x1b" not in text
    assert "[2J[bold]title next" in text


def test_a_user_who_left_on_the_first_day_was_sampled_all_the_same(monkeypatch):
    class Quitter(UserAgent):
        def end_of_day(self):
            self.remove()

    monkeypatch.setitem(REGISTRY["behaviour"], "quitter", Quitter)
    users = {"gone": {"count": 2, "behaviour": "quitter"}, "loyal": {"count": 2}}
    results = metasearch_sim.run({"steps": 2, "world": {"documents": 300, "queries": 30}, "users": users})
    with pytest.raises(InputError, match="Steps with a page: 1"):
        explain(results, 0, 2)


def test_each_search_of_a_day_gets_its_own_page():
    users = {"all": {"count": 30, "habits": "web"}}
    results = metasearch_sim.run({"steps": 1, "world": {"documents": 300, "queries": 30}, "users": users})
    user = results.searches.sort("turn")["user"][-1]
    pages = results.searches.filter(user=user).sort("turn", "rank").partition_by("turn")
    _, *printed = re.split(r"Search \d+ of the day", explain(results, user, 1))
    assert len(printed) == len(pages) > 1
    for text, page in zip(printed, pages, strict=True):
        assert re.findall(r"\[(d\d+),", text) == page["doc"].to_list()


def test_each_engine_adds_to_rrf_in_proportion_to_its_reciprocal_rank():
    scenario = {"steps": 1, "world": {"documents": 300, "queries": 30}, "users": {"all": {"count": 3}}}
    results = metasearch_sim.run(scenario, {"broker.merge": "rrf"})
    total, rest = re.search(r"Merge +(\S+) = (.*)", explain(results, results.searches["user"][0], 1)).groups()
    terms = re.findall(r"([\d.]+) \S+ #(\d+)", rest)
    scaled = [float(term) * (60 + int(rank)) for term, rank in terms]
    assert len(terms) > 1 and scaled == pytest.approx([scaled[0]] * len(terms), abs=0.02)
    assert sum(Decimal(term.replace(" ", "")) for term in re.findall(r"(?:^|[-+] )[\d.]+", rest)) == Decimal(total)
