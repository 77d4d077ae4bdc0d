"""The measures, against plain Python over the pages of a small run."""

from collections import Counter, defaultdict
from statistics import fmean

import numpy as np
import pytest
from scipy.stats import entropy

import metasearch_sim
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import REGISTRY
from metasearch_agents.users.agent import UserAgent
from metasearch_sim.model.measure import distance
from metasearch_sim.model.measures.exposure import _inequality
from metasearch_sim.model.measures.homogenisation import _nearest

SMALL = {
    "world": {"documents": 600, "queries": 60},
    "users": {
        "busy": {"count": 30, "habits": "textbook"},
        "quiet": {"count": 12, "habits": "textbook", "activity": 0.5, "interests": "niche"},
    },
    "broker": {"personalise": {"interest-tree": {}}},
}


def live(steps, changes=None):
    model, days = metasearch_sim.build(SMALL, changes), []
    for _ in range(steps):
        model.step()
        days.append(model.day)
    return model, days


def last(model, column):
    return model.log.tables()["cohorts"][column].to_list()[-len(model.population.names) :]


def test_distance_is_the_share_that_moves():
    assert distance(np.array([[0.5, 0.5, 0]]), np.array([[0.25, 0.25, 0.5]])) == [0.5]


@pytest.mark.parametrize(
    ("counts", "published", "gini", "coverage"),
    [([2, 2, 2], 3, 0, 1), ([0, 0, 0, 8], 4, 3 / 4, 1 / 4), ([3, 0, 1, 0], 3, (1 + 3 + 2) / (3 * 4), 2 / 3)],
)
def test_gini_and_coverage(counts, published, gini, coverage):
    assert _inequality(np.array(counts, np.int32), published) == pytest.approx((gini, coverage))


def test_quality_and_exposure_match_the_pages():
    model, days = live(3, {"events.add-documents": {"start": 9, "share": 0.5}})
    day, world = days[-1], model.world
    queries = world.needs.queries[day.searches.needs]
    meanings = Counter(world.needs.queries.tolist())
    several = np.array([meanings[query] > 1 for query in queries])
    navigational = world.queries.navigational[queries]

    def expected(rows):
        views = Counter(day.pages.docs[rows].ravel().tolist())
        counts = np.array([views[doc] for doc in np.flatnonzero(world.published)])
        return {
            "click_through": day.results.clicks[rows].sum(axis=1).mean(),
            "abandonment": 1 - day.results.clicks[rows].any(axis=1).mean(),
            "ndcg_ambiguous": day.ndcg[rows][several[rows]].mean(),
            "ndcg_clear": day.ndcg[rows][(~several & ~navigational)[rows]].mean(),
            "coverage": np.count_nonzero(counts) / 300,
            "exposure_gini": np.abs(counts[:, None] - counts).mean() / (2 * counts.mean()),
        }

    for name, value in expected(slice(None)).items():
        assert model.log.latest[name] == pytest.approx(value), name
        assert last(model, name) == pytest.approx([expected(rows)[name] for rows in day.cohorts]), name
    assert model.log.latest["ndcg_navigational"] == pytest.approx(day.ndcg[navigational].mean())


def test_the_bubble_is_each_users_last_pages_however_long_they_took():
    model, days = live(7, {"measures.bubble.window": 4, "log.every": 7})
    world, pages, intents = model.world, defaultdict(list), defaultdict(list)
    for day in days:
        for user, need, docs in zip(day.searches.users, day.searches.needs, day.pages.docs, strict=True):
            pages[user].append(world.documents.categories[docs[docs >= 0]])
            intents[user].append(world.needs.intents[need])
    full = [user for user in range(30, 42) if len(pages[user]) >= 4]
    assert 0 < len(full) < 12
    shown = np.array([np.bincount(np.hstack(pages[u][-4:]), minlength=len(world.taxonomy)) for u in full])
    gaps = abs(shown / shown.sum(axis=1, keepdims=True) - model.population.interests[full])
    sought = fmean(entropy(np.bincount(intents[user][-4:]), base=2) for user in full)
    assert last(model, "shown_entropy")[1] == pytest.approx(entropy(shown, base=2, axis=1).mean())
    assert last(model, "sought_entropy")[1] == pytest.approx(sought)
    assert last(model, "calibration_error")[1] == pytest.approx(gaps.sum(axis=1).mean() / 2)


def test_a_cohort_of_single_minded_users_is_narrow_although_its_pooled_shares_are_wide():
    model, _ = live(10, {"users.busy": {"favourites": 1, "stray": 0}})
    assert len(set(model.population.interests[:30].argmax(axis=1))) > 5
    assert last(model, "sought_entropy")[0] == last(model, "interest_entropy")[0] == 0


def test_overall_figures_weigh_cohorts_by_size_and_not_by_sample():
    two = {"Sport/Curling": 1, "Science/Space": 1}
    changes = {"users.busy.interests": two, "users.quiet.favourites": 1, "measures.interests.users": 5}
    model, _ = live(1, changes)
    assert last(model, "interest_entropy") == [1, 0]
    assert model.log.latest["interest_entropy"] == pytest.approx(30 / 42)


def test_ndcg_initial_is_ndcg_until_something_moves():
    model, _ = live(4, {"users.*.boredom": 0.5})
    for table in ("steps", "cohorts"):
        rows = model.log.tables()[table]
        assert rows["ndcg_initial"].to_list() == rows["ndcg"].to_list()
        assert rows["interest_drift"].max() == 0


def test_ndcg_initial_is_what_the_unmoved_would_get():
    unmoved, _ = live(4)
    moved, _ = live(4, {"events.shift": {"start": 4, "interests": "niche"}})
    assert last(moved, "ndcg_initial") == pytest.approx(last(unmoved, "ndcg"))
    assert last(moved, "ndcg") != pytest.approx(last(unmoved, "ndcg"))


def test_ndcg_initial_scales_a_sample_up_to_its_cohort():
    _, unmoved = live(2)
    model, moved = live(2, {"events.shift.start": 2, "measures.interests.users": 10})
    change = (unmoved[-1].ndcg - moved[-1].ndcg)[:10].mean()
    assert last(model, "ndcg_initial")[0] == pytest.approx(moved[-1].ndcg[:30].mean() + change)


def test_measuring_changes_nothing():
    drifting = {"users.*.drift": 0.3, "broker.personalise.explore.rate": 0.2}
    _, measured = live(5, drifting | {"measures.homogenisation": {}})
    _, unmeasured = live(5, drifting | {"measures.interests.enabled": False})
    assert np.array_equal(measured[-1].pages.docs, unmeasured[-1].pages.docs)


def test_a_day_without_searches_is_null_and_not_zero():
    model, _ = live(1, {"users.*.activity": 0, "measures.homogenisation": {}})
    for name in ("ndcg", "ndcg_initial", "abandonment", "shown_entropy", "exposure_gini", "coverage"):
        assert last(model, name) == [None, None]


def test_discovery_counts_the_unfound_with_their_wait_so_far():
    model, days = live(8, {"events.add-documents": {"start": 3, "share": 0.3}, "log.every": 4})
    world, new = model.world, model.events[0].docs
    needs = np.arange(len(world.needs))
    good = new[(world.gains(needs, np.tile(new, (len(needs), 1))) >= 0.5).any(axis=0)]
    found = {}
    for day in days:
        for doc in day.pages.docs[day.results.clicks & (day.gains >= 0.5)]:
            found.setdefault(doc, day.step)
    share = fmean(doc in found for doc in good)
    assert 0 < share < 1
    assert model.log.latest["discovered"] == pytest.approx(share)
    assert model.log.latest["discovery_time"] == pytest.approx(fmean(found.get(doc, 9) - 3 for doc in good))


def test_click_entropy_is_that_of_each_querys_clicks():
    model, days = live(3)
    model.close()
    clicks = defaultdict(Counter)
    for day in days:
        for query, docs, clicked in zip(day.feedback.queries, day.pages.docs, day.results.clicks, strict=True):
            clicks[query].update(docs[clicked].tolist())
    for query, row in enumerate(model.log.tables()["queries"].iter_rows(named=True)):
        counts = list(clicks[query].values())
        assert row["click_entropy"] == (pytest.approx(entropy(counts, base=2)) if counts else None)
        assert (row["click_through"] or 0) * row["searches"] == pytest.approx(sum(counts))


def test_neighbours_are_nearest_and_equals_form_a_ring():
    assert _nearest(np.array([[1, 0], [0, 1], [0.9, 0.1], [0.3, 0.7]])).tolist() == [2, 3, 0, 1]
    assert _nearest(np.ones((3, 2))).tolist() == [1, 2, 0]


def test_overlap_is_the_jaccard_index_of_neighbours():
    model, days = live(6, {"measures.homogenisation": {}, "users.busy.interests": {"Sport": 1}})
    read = defaultdict(set)
    for day in days:
        for user, docs, clicked in zip(day.searches.users, day.pages.docs, day.results.clicks, strict=True):
            read[user] |= set(docs[clicked])
    pairs = [(read[user], read[(user + 1) % 30]) for user in range(30)]
    assert last(model, "overlap")[0] == pytest.approx(fmean(len(a & b) / len(a | b) for a, b in pairs))


def test_a_perfect_engine_homogenises_nobody():
    perfect = {
        "world": {"documents": 2000, "queries": 30, "ambiguous": 0, "branching": [1]},
        "users": {"all": {"count": 40, "habits": "textbook"}},
        "engines": {"oracle": {"noise": 0, "coverage": 1}},
        "broker": {"merge": "rrf"},
        "measures": {"homogenisation": {}},
    }
    model = metasearch_sim.build(perfect)
    for _ in range(5):
        model.step()
    assert model.log.latest["overlap"] > 0.05
    assert model.log.latest["homogenisation"] == 0


def test_homogenisation_will_not_run_a_click_hook_on_unseen_pages(monkeypatch):
    class Picky(UserAgent):
        def click(self, page):
            return page[:1]

    monkeypatch.setitem(REGISTRY["behaviour"], "picky", Picky)
    with pytest.raises(InputError, match="'quiet' has a click hook"):
        live(1, {"users.quiet.behaviour": "picky", "measures.homogenisation": {}})


def test_ndcg_initial_does_not_guess_what_a_hook_would_have_chosen(monkeypatch):
    class Stubborn(UserAgent):
        def choose_intent(self, intent):
            return "Film"

    monkeypatch.setitem(REGISTRY["behaviour"], "stubborn", Stubborn)
    hooked = {"users.quiet.behaviour": "stubborn", "events.shift.start": 2}
    assert last(live(2, hooked)[0], "ndcg_initial")[1] is None
    model, _ = live(2, hooked | {"events.shift.cohort": "busy"})
    busy, quiet = last(model, "ndcg_initial")
    assert busy is not None and quiet == last(model, "ndcg")[1]


def test_a_cohort_waits_for_new_documents_only_while_it_has_users():
    late = {"kind": "add-users", "start": 5, "count": 5, "like": "idle"}
    model, _ = live(6, {"users.idle": {"count": 0, "activity": 0}, "events": {"add-documents": {}, "late": late}})
    assert last(model, "discovery_time")[2:] == [None, 2]
    assert last(model, "discovered")[2:] == [None, 0]


def test_a_held_out_query_is_put_as_a_present_user_who_cares_for_it(monkeypatch):
    users = {"film": {"count": 5, "interests": {"Film": 1}}, "sport": {"count": 5, "interests": {"Sport": 1}}}
    changes = {"world.holdout": 0.5, "world.queries": 300, "events.add-users.start": 9}
    model, probed = metasearch_sim.build(SMALL | {"users": users}, changes), []
    monkeypatch.setattr(model, "probe", lambda searches, probe=model.probe: probed.append(searches) or probe(searches))
    model.step()
    (searches,) = probed
    intents, interests = model.world.needs.intents[searches.needs], model.population.interests
    liked = interests[:10, intents].any(axis=0)
    assert searches.users.max() < 10 and 0 < liked.mean() < 1
    assert (interests[searches.users, intents] > 0).tolist() == liked.tolist()
