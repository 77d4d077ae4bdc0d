import numpy as np
import polars as pl
import pytest

import metasearch_sim
from metasearch_sim import InputError

GUESSED = {"broker.categories": "guessed"}


@pytest.mark.parametrize("accuracy", [0, 0.7, 1])
def test_without_text_guesses_are_right_as_often_as_stated(small, accuracy):
    model = small(GUESSED | {"broker.accuracy": accuracy})
    right = model.broker.context.categories == model.world.documents.categories
    assert right.mean() == pytest.approx(accuracy, abs=0.04 * (0 < accuracy < 1))


def test_a_wrong_guess_is_another_category_by_its_size(small):
    supply = {"Sport/Curling": 0.5, "Life/Food": 0.4, "Life/Travel": 0.1}
    model = small(GUESSED | {"broker.accuracy": 0, "world.supply": supply})
    find, true = model.world.taxonomy.find, model.world.documents.categories
    guesses = model.broker.context.categories[true == find("Sport/Curling")]
    assert (guesses == find("Life/Food")).mean() == pytest.approx(0.4 / 0.5, abs=0.05)


def test_guessing_changes_what_the_broker_learns_but_not_the_truth_or_its_measures(small):
    true, guessed = (small({"broker.categories": each, "broker.merge": "rrf"}, steps=2) for each in (True, "guessed"))
    assert true.log.latest["ndcg"] == guessed.log.latest["ndcg"]
    one, other = (model.log.tables()["preferences"] for model in (true, guessed))
    assert one["shown"].equals(other["shown"])
    assert not one["learned"].equals(other["learned"])


def test_with_text_a_classifier_guesses(tmp_path):
    texts = ["goal match"] * 20 + ["bond price"] * 20 + ["goal match"]
    frame = pl.DataFrame({"text": texts, "category": ["sport"] * 20 + ["money"] * 21})
    frame.write_csv(tmp_path / "docs.csv")
    scenario = {"world": {"kind": "corpus", "documents": str(tmp_path / "docs.csv")}}
    model = metasearch_sim.build(scenario, GUESSED)
    assert np.flatnonzero(model.broker.context.categories != model.world.documents.categories).tolist() == [40]
    with pytest.raises(InputError, match="for a world with no text"):
        metasearch_sim.build(scenario, GUESSED | {"broker.accuracy": 0.9})


def test_an_event_cannot_change_the_categories(small):
    with pytest.raises(InputError, match="fixed for a run"):
        small({"events.set": {"start": 2, "broker": {"categories": "guessed"}}})
