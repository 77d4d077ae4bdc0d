from itertools import product

import numpy as np
import pytest
from pytest import approx
from support.logged import pages_of

from metasearch_sim.offline.fitting.em import PairModel, fit_dbn, fit_dcm, fit_pbm, fit_sdbn, fit_ubm
from metasearch_sim.offline.fitting.evidence import LoggedPages

ATTRACTIVENESS = np.array([0.6, 0.3, 0.5])
MODELS = [
    PairModel(ATTRACTIVENESS, np.array([[0.9, 0, 0], [0.8, 0.5, 0], [0.7, 0.4, 0.2]])),
    PairModel(ATTRACTIVENESS, satisfaction=np.array([0.7, 0.2, 0.4]), gamma=0.8),
]


def test_a_cascade_is_examined_by_bayes_rule():
    after_click = 0.8 * (1 - 0.7)
    then_skip = 0.8 * after_click * (1 - 0.3) / (1 - after_click * 0.3)
    (given,), _ = MODELS[1].click_chances(pages_of([[0, 1, 2]], [[1, 0, 0]]))
    assert given == approx([1, after_click, then_skip] * ATTRACTIVENESS)


@pytest.mark.parametrize("model", MODELS)
def test_click_chances_are_the_sum_over_every_pattern(model):
    patterns = np.array([*product([False, True], repeat=3)])
    given, alone = model.click_chances(pages_of([[0, 1, 2]] * 8, patterns))
    assert alone[0] == approx(np.where(patterns, given, 1 - given).prod(axis=1) @ patterns)


def test_dcm_counts_down_to_the_last_click():
    clicks = np.array([[1, 0], [1, 1], [0, 0]], bool)
    pages = LoggedPages(np.zeros(3, int), np.tile(np.int32([0, 1]), (3, 1)), clicks, np.full((3, 2), np.nan))
    model = fit_dcm(pages, pages.pair_grades())
    assert model.attractiveness == approx([(2 + 1) / (3 + 2), (1 + 1) / (2 + 2)])
    assert 1 - model.persistence == approx([(1 + 1) / (2 + 2), (1 + 1) / (1 + 2)])


PAIRS = [[0, 1, 2], [1, 0, 2], [2, 3, -1], [0, 3, 1], [3, 2, 0], [1, 2, 3], [0, -1, -1]]
CLICKS = [[1, 0, 0], [0, 1, 1], [1, 0, 0], [0, 0, 0], [1, 1, 0], [1, 0, 1], [0, 0, 0]]
PAGES = pages_of(PAIRS, CLICKS)
RESULTS = [
    [(pair, click) for pair, click in zip(*page, strict=True) if pair >= 0] for page in zip(PAIRS, CLICKS, strict=True)
]
UNGRADED, GRADED = np.zeros(4, np.int8), np.int8([1, 1, 5, 5])


def rates(successes, trials, grades=None):
    """Add two trials: at a rate of 1/2, or at the mean of the grade, in which no pair weighs more than one trial."""
    successes, trials, prior = np.array(successes), np.array(trials), 0.5
    if grades is not None:
        weights = (grades[:, None] == grades) / (trials + 2)
        prior = (weights @ successes + 0.5) / (weights @ trials + 1)
    return (successes + 2 * prior) / (trials + 2)


def test_a_page_knows_its_last_click_and_the_distances_from_clicks():
    assert PAGES.last_clicks().tolist() == [1, 3, 1, 0, 2, 3, 0]
    assert PAGES.distances()[[0, 1, 3, 4]].tolist() == [[1, 1, 2], [1, 2, 1], [1, 2, 3], [1, 1, 1]]


def test_a_pair_is_classed_by_its_mean_gain():
    pages = pages_of([[0, 1, 2, 3]] * 2, [[0] * 4] * 2, [[np.nan, 0, 0.25, 1], [np.nan, 0, 0.75, np.nan]])
    assert pages.pair_grades().tolist() == [0, 1, 3, 5]


@pytest.mark.parametrize("grades", [None, GRADED])
def test_sdbn_counts_views_and_last_clicks(grades):
    model = fit_sdbn(PAGES, UNGRADED if grades is None else grades)
    assert model.attractiveness == approx(rates([2, 1, 3, 2], [4, 3, 4, 3], grades))
    assert model.satisfaction == approx(rates([1, 0, 3, 1], [2, 1, 3, 2], grades))


@pytest.mark.parametrize("fit", [fit_pbm, fit_ubm])
def test_pbm_and_ubm_take_fifty_rounds_of_em_over_the_results(fit):
    attracts, examines = np.full(4, 0.5), np.full((3, 3), 0.5)
    for _ in range(50):
        by_pair, by_cell = np.zeros((2, 4)), np.zeros((2, 3, 3))
        for page in RESULTS:
            distance = 0
            for place, (pair, click) in enumerate(page):
                column = distance if fit is fit_ubm else slice(None)
                a, e = attracts[pair], examines[place, distance]
                by_pair[:, pair] += click or a * (1 - e) / (1 - a * e), 1
                by_cell[0, place, column] += click or e * (1 - a) / (1 - a * e)
                by_cell[1, place, column] += 1
                distance = 0 if click else distance + 1
        attracts, examines = rates(*by_pair), rates(*by_cell)
    model = fit(PAGES, UNGRADED)
    assert model.attractiveness == approx(attracts, abs=1e-12)
    assert np.full((3, 3), model.examination) == approx(examines, abs=1e-12)


def test_dbn_takes_fifty_rounds_of_em_over_every_way_to_read_a_page():
    attracts, stops, gamma = np.full(4, 0.5), np.full(4, 0.5), 0.9
    for _ in range(50):
        examined, satisfied, went_on, could = np.zeros(4), np.zeros(4), 1, 2
        for page in RESULTS:
            pairs, clicks = map(np.array, zip(*page, strict=True))
            last = max(np.flatnonzero(clicks), default=-1) + 1
            stop = stops[pairs[last - 1]] if last else 0
            ways = {(last, True): stop * gamma ** (last - 1)}
            for read in range(max(last, 1), len(page) + 1):
                leaves = 1 - gamma if read < len(page) else 1
                ways[read, False] = (1 - stop) * gamma ** (read - 1) * np.prod(1 - attracts[pairs[last:read]]) * leaves
            for (read, content), weight in ways.items():
                chance = weight / sum(ways.values())
                examined[pairs[:read]] += chance
                satisfied[pairs[last - 1]] += chance * content
                went_on += chance * (read - 1)
                could += chance * (read - (content or read == len(page)))
        attracts, stops = rates([2, 1, 3, 2], examined, GRADED), rates(satisfied, [2, 1, 3, 2], GRADED)
        gamma = went_on / could
    model = fit_dbn(PAGES, GRADED)
    assert model.attractiveness == approx(attracts, abs=1e-12)
    assert model.satisfaction == approx(stops, abs=1e-12)
    assert model.gamma == approx(gamma, abs=1e-12)
