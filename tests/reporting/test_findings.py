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
        ({"p_holm": 0.08, "significant": False}, "was not significantly different in “personal” than in “plain”"),
        ({"difference": 0.02, "p": None, "significant": None}, "0.0200 higher in “personal” than in “plain”. With one"),
        ({"cohort": "a", "versus": "b"}, "the effect of “personal” on nDCG@10 was 0.0200 lower for “a” than for “b”"),
    ],
)
def test_a_contrast_is_claimed_only_as_far_as_it_goes(study, changes, said):
    assert said in first_sentence(metasearch_sim.load(study), [CLEAR | changes])


def test_a_sweep_gives_its_range_and_counts_its_significant_points(sweep):
    rows = [CLEAR, CLEAR | {"difference": 0.5, "significant": False}, CLEAR | {"difference": 0.1}]
    said = first_sentence(sweep, rows)
    assert "from -0.0200 (users.*.drift = 0.0, broker.merge = rrf, broker.page = 5) to +0.5000 (" in said
    assert "significantly negative at 1 and significantly positive at 1 of 3 points" in said


@pytest.fixture(scope="module")
def odd():
    users = {"fans": {"count": 20, "interests": {"NBA": 1}}, "asleep": {"count": 5, "activity": 0}}
    users["broad"] = {"count": 5, "interests": "uniform"}
    events = {"arrive": {"kind": "add-users", "start": 2, "count": 7}, "late": {"kind": "add-users", "start": 9}}
    world = {"documents": 300, "queries": 30}
    return findings(metasearch_sim.run({"steps": 3, "world": world, "users": users, "events": events}))


def test_no_top_interest_is_claimed_among_equals(odd):
    assert re.findall("learned for “.(\\w+)", " ".join(odd.sentences)) == ["fans", "arrive"]


def test_users_who_arrive_are_counted(odd):
    assert f"{20 + 5 + 5 + 7} users" in odd.setting


def test_an_event_that_never_happened_is_pointed_out(odd):
    (warning,) = odd.warnings
    assert "late never happened" in warning
