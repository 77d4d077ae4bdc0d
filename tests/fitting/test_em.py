from itertools import product

import numpy as np
import pytest
from pytest import approx

from metasearch_sim.fitting.browsing import ExaminationModel
from metasearch_sim.fitting.em import fit_dcm
from metasearch_sim.fitting.pages import LoggedPages

ATTRACTIVENESS = np.array([[0.6, 0.3, 0.5]])
MODELS = [
    ExaminationModel.by_table(np.array([[0.9, 0, 0], [0.8, 0.5, 0], [0.7, 0.4, 0.2]]), 1),
    ExaminationModel.cascade(np.array([[0.7, 0.2, 0.4]]), 0.8),
]


def test_a_cascade_is_examined_by_bayes_rule():
    after_click = 0.8 * (1 - 0.7)
    then_skip = 0.8 * after_click * (1 - 0.3) / (1 - after_click * 0.3)
    assert MODELS[1].examined(ATTRACTIVENESS, np.array([[True, False, False]]))[0] == approx(
        [1, after_click, then_skip]
    )


@pytest.mark.parametrize("model", MODELS)
def test_click_chances_are_the_sum_over_every_pattern(model):
    total = np.zeros(3)
    for pattern in product([False, True], repeat=3):
        chances = (model.examined(ATTRACTIVENESS, np.array([pattern])) * ATTRACTIVENESS)[0]
        total += np.where(pattern, chances, 1 - chances).prod() * np.array(pattern)
    assert model.click_chances(ATTRACTIVENESS)[0] == approx(total)


def test_dcm_counts_down_to_the_last_click():
    clicks = np.array([[1, 0], [1, 1], [0, 0]], bool)
    pages = LoggedPages(np.zeros(3, int), np.tile(np.int32([0, 1]), (3, 1)), clicks, np.full((3, 2), np.nan))
    model = fit_dcm(pages, pages.pair_grades())
    assert model.attractiveness == approx([(2 + 1) / (3 + 2), (1 + 1) / (2 + 2)])
    assert model.browsing(pages).stops[0] == approx([(1 + 1) / (2 + 2), (1 + 1) / (1 + 2)])
