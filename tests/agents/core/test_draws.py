import numpy as np
from scipy import stats

from metasearch_agents.core.draws import Draws, pick

DRAWS = Draws.root(1).stream("test")


def test_a_draw_depends_only_on_its_own_keys():
    whole = DRAWS.uniform(50, 8)
    assert DRAWS.uniform(np.array([41, 3]), np.array([7, 0])).tolist() == [whole[41, 7], whole[3, 0]]
    assert DRAWS.uniform(np.array([9]), np.array([[5, 2]])).tolist() == [[whole[9, 5], whole[9, 2]]]


def test_a_draw_is_two_rounds_of_splitmix64():
    def output(seed, number):
        z = (seed + (number + 1) * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    expected = [[((output(output(77, row), column) >> 12) + 0.5) / 2**52 for column in range(3)] for row in range(9)]
    assert Draws(77).uniform(9, 3).tolist() == expected


def test_draws_are_uniform_and_unrelated_across_rows_columns_and_streams():
    grid = DRAWS.uniform(20_000, 2)
    assert stats.kstest(grid.ravel(), "uniform").pvalue > 0.001
    others = [Draws.root(1, 2).stream("test"), Draws.root(2).stream("test"), DRAWS.stream(1)]
    for other in (grid[:, 1], np.roll(grid[:, 0], 1), *(each.uniform(20_000) for each in others)):
        assert abs(np.corrcoef(grid[:, 0], other)[0, 1]) < 4 / np.sqrt(20_000)


def test_pick_follows_the_weights_and_never_takes_a_zero():
    grid = (np.arange(1000) + 0.5) / 1000
    assert np.bincount(pick(np.array([0, 3, 0, 1, 0.0]), grid), minlength=5).tolist() == [0, 750, 0, 250, 0]
