import pytest


@pytest.mark.parametrize("seed", [1, 2])
def test_the_controls_bracket_an_ordinary_merge(small, seed):
    ndcg = {
        merge: small({"broker.merge": merge, "users.everyone.count": 1000}, 1, seed=seed).log.latest["ndcg"]
        for merge in ("random", "rrf", "best-engine", "ideal")
    }
    assert ndcg["random"] < min(ndcg["rrf"], ndcg["best-engine"])
    assert max(ndcg["rrf"], ndcg["best-engine"]) < ndcg["ideal"]


def test_best_engine_finds_the_one_with_the_least_noise(small):
    engines = {"noisy": {"kind": "simulated", "count": 3, "noise": 1}, "sharp": {"kind": "simulated", "noise": 0}}
    assert small({"engines": engines, "broker.merge": "best-engine"}).broker.merge.engine == "sharp"


def test_random_is_repeatable_and_changes_each_day(small):
    model = small({"broker.merge": "random"}, 1)
    searches, first = model.day.searches, model.day.pages.docs
    assert (model.probe(searches).pages.docs == first).all()
    model.step()
    assert (model.probe(searches).pages.docs == first).mean() < 0.2
