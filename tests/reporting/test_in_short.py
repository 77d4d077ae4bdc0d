import pytest

import metasearch_sim
from metasearch_sim.reporting.in_short import in_short
from metasearch_sim.reporting.runs import Runs

STUDY = {
    "steps": 8,
    "replicates": 6,
    "world": {"documents": 1500, "queries": 80},
    "users": {"cooks": {"count": 150, "habits": "textbook", "interests": {"Life/Food": 0.8, "Culture/Film": 0.2}}},
    "arms": {"first": {}, "new": {"broker.personalise.intent": {}}, "bad": {"broker.merge": "random"}, "same": {}},
}


@pytest.fixture(scope="module")
def results():
    return metasearch_sim.run(STUDY, workers=1)


def test_the_closing_lines_follow_the_tables(results):
    new, bad, same, picture, top = in_short(Runs(results))
    assert new.startswith("Pages in new were better than in first")
    assert bad.startswith("Pages in bad were worse than in first")
    assert same.startswith("Pages in same were not shown to differ")
    errors = ((results.cohorts.filter(arm=arm, step=8)["profile_error"].mean(), arm) for arm in ("new", "first"))
    (least, best), (most, other) = sorted(errors)
    assert f"{best} has the truest picture: its error per user is {least:.2f}, against {most:.2f} in {other}" in picture
    share = results.preferences.filter(arm="new", step=8, replicate=1)["learned"].max()
    assert "is Life/Food (80%)" in top
    assert f"new learned Life/Food ({share:.0%})" in top


def test_tables_explain_and_figures_say_whose_picture_they_show(results):
    assert dict(results.preferences.select("arm", "learned_by").unique().rows())["new"] == "intent"
    row = results.searches.filter(arm="new", replicate=1, step=8, user=0).row(0, named=True)
    new, first = (metasearch_sim.explain(results, 0, 8, arm=arm) for arm in ("new", "first"))
    assert "Learned so far, by intent:" in new
    assert f"likeliest intent was {row['inferred_intent']}, with a chance of {row['inferred_chance']:.0%}" in new
    assert "Learned so far, by interest-tree:" in first
    assert "likeliest intent" not in first
    for arm, whose in (("new", "intent"), ("first", "interest-tree")):
        assert metasearch_sim.figure(results, "tree", arm=arm).layout.annotations[0].text == f"Learned by {whose}"
    later = results.searches.filter(arm="new", step=8)
    assert (later["inferred_intent"] == later["intent"]).mean() > 0.8
