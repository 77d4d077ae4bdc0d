import pytest

from metasearch_sim.live.remote.replies import Hit
from metasearch_sim.live.serving.answers import ScoredResult


@pytest.mark.parametrize(
    ("engines", "others", "words"),
    [
        ({"a": 1 / 3, "b": 1 / 3}, {"clicks": 1 / 3}, "1.0000 = 0.3333 b #1 + 0.3334 a #4 + 0.3333 clicks"),
        ({"a": -0.5, "b": 1.25, "c": 0.25}, {}, "1.0000 = 1.2500 b #1 - 0.5000 a #4 + 0.2500 c"),
        ({}, {"clicks": 0.3, "remainder": 0.7}, "1.0000 = 0.3000 clicks + 0.7000 remainder from b #1, a #4"),
        ({}, {"remainder": 1.0}, "1.0000 from b #1, a #4"),
    ],
)
def test_a_score_in_words(engines, others, words):
    assert ScoredResult(Hit("d", "", 0), 1.0, {"a": 4, "b": 1}, engines, others).score_in_words() == words
