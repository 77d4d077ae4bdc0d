import re

import pytest

import metasearch_sim
from metasearch_sim.reporting.findings import findings

CLEAR = {"difference": -0.02, "low": -0.03, "high": -0.01, "p": 0.01, "p_holm": 0.02, "significant": True}


def first_sentence(results, rows):
    summary = results.summary | {"contrasts": [a | b for a, b in zip(results.summary["contrasts"], rows, strict=False)]}
    edited = type(results)(results.manifest, {name: results.scan(name) for name in results}, summary)
    return re.sub("[\u2068\u2069]", "", findings(edited).sentences[0])


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({}, "Over steps 10–12, nDCG@10 was 0.0200 lower in “personal” than in “plain” (95% interval -0.0300 to"),
        ({"p_holm": 0.08, "significant": False}, "was not significantly higher or lower in “personal” than in “plain”"),
        ({"difference": 0.02, "p": None, "significant": None}, "0.0200 higher in “personal” than in “plain”. With one"),
        (
            {"cohort": "a", "versus": "b"},
            "the effect of “personal” against “plain” on nDCG@10 was 0.0200 lower for “a” than for “b”",
        ),
        (
            {"versus_first_step": 3, "versus_last_step": 3},
            "The effect of “personal” against “plain” on nDCG@10 was 0.0200 lower over steps 10–12 than on step 3",
        ),
        (
            {"baseline": "personal", "cohort": "a", "versus_first_step": 1, "versus_last_step": 2},
            "nDCG@10 in “personal” for “a” was 0.0200 lower over steps 10–12 than over steps 1–2",
        ),
        ({"margin": 0.05, "equivalent": True}, "The difference was shown to be within ±0.05"),
        ({"margin": 0.01, "equivalent": False}, "The difference was not shown to be within ±0.01"),
    ],
)
def test_a_contrast_is_claimed_only_as_far_as_it_goes(study, changes, said):
    assert said in first_sentence(metasearch_sim.load(study), [CLEAR | changes])


def test_a_sweep_gives_its_range_and_counts_its_significant_points(sweep):
    rows = [CLEAR, CLEAR | {"difference": 0.5, "significant": False}, CLEAR | {"difference": 0.1}]
    said = first_sentence(sweep, rows)
    assert "from -0.0200 (drift = 0.0, merge = rrf, page = 5) to +0.5000 (" in said
    assert "significantly negative at 1 and significantly positive at 1 of 3 points" in said


@pytest.fixture(scope="module")
def odd():
    users = {"fans": {"count": 20, "interests": {"NBA": 1}}, "asleep": {"count": 5, "activity": 0}}
    users["broad"] = {"count": 5, "interests": "uniform"}
    events = {"arrive": {"kind": "add-users", "start": 2, "count": 7}, "late": {"kind": "add-users", "start": 9}}
    world = {"documents": 300, "queries": 30}
    return findings(metasearch_sim.run({"steps": 3, "world": world, "users": users, "events": events}))


def test_a_contrast_between_points_names_both(sweep):
    said = first_sentence(sweep, [CLEAR | {"versus_point": '{"users.*.drift": 0.4}'}])
    assert said.startswith("On step 4 at merge = rrf, page = 5, the effect of “personal” against “plain” on nDCG@10")
    assert "lower at drift = 0.0 than at drift = 0.4" in said


def test_a_point_at_which_an_event_never_happens_is_flagged_and_never_the_best():
    scenario = {"steps": 4, "world": {"documents": 300, "queries": 30}, "users": {"all": {"count": 20}}}
    scenario |= {"events": {"outage": {"share": 1}}, "sweep": {"events.outage.start": [2, 9]}}
    results = metasearch_sim.run(scenario)
    found = findings(results)
    assert [warning.partition(":")[0] for warning in found.warnings] == ["The event outage never happened at start = 9"]
    assert "start = 9" not in " ".join(found.sentences)
    assert metasearch_sim.figure(results, "sweep").data[0].text == (["", "†"],)


def test_no_top_interest_is_claimed_among_equals(odd):
    assert re.findall("top interest of “.(\\w+)", " ".join(odd.sentences)) == ["fans", "arrive"]


def test_users_who_arrive_are_counted(odd):
    assert f"{20 + 5 + 5 + 7} users" in odd.setting


def test_an_event_that_never_happened_is_pointed_out(odd):
    (warning,) = odd.warnings
    assert "late never happened" in warning


def test_every_event_is_listed_however_many_there_are():
    events = {f"pause-{day}": {"kind": "freeze", "start": day, "stop": day + 1} for day in range(1, 23)}
    scenario = {"steps": 22, "world": {"documents": 300, "queries": 30}, "users": {"all": {"count": 2}}}
    changes = findings(metasearch_sim.run(scenario | {"events": events})).changes
    assert re.findall(r"pause-\d+", " ".join(changes)) == list(events)


def test_each_of_a_few_arms_is_in_the_answer_and_cohorts_follow():
    users = {name: {"count": 20} for name in ("some", "others")}
    arms = {name: {"broker": {"merge": name}} for name in ("rrf", "borda", "random")}
    world = {"documents": 300, "queries": 30}
    found = findings(metasearch_sim.run({"steps": 2, "replicates": 2, "world": world, "users": users, "arms": arms}))
    answer = found.sentences[: found.leading]
    assert [("borda" in each, "random" in each, "others" in each) for each in answer] == [(1, 0, 0), (0, 1, 0)]
