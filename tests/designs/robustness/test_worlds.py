from collections import Counter

import numpy as np
from scipy import stats

from metasearch_sim import Plausible
from metasearch_sim.designs.robustness.worlds import Assumption, all_together
from metasearch_sim.study.api import prepare

FOCUS = Assumption(("world", "focus"), Plausible(2, 6), True)
AMBIGUOUS = Assumption(("world", "ambiguous"), Plausible(0.1, 0.5), True)
DEPTH = Assumption(("broker", "depth"), Plausible(11, 14), True)
MERGE = Assumption(("broker", "merge"), Plausible(among=("rrf", "isr", "borda")), True)


def drawn(assumptions, count, seed=0):
    worlds = all_together(assumptions, count, prepare({"seed": seed}).scenarios)
    assert [world.number for world in worlds] == list(range(1, count + 1))
    return [[world.values[each] for world in worlds] for each in assumptions]


def test_each_equal_part_of_a_range_falls_to_one_world_anywhere_within_it():
    (values,) = drawn([FOCUS], 100)
    within = (np.sort(values) - 2) / 4 * 100 - np.arange(100)
    assert within.min() > -0.02 and within.max() < 1.02, "values have four digits"
    assert stats.kstest(within, "uniform").pvalue > 0.01
    assert all(value == round(value, 3) for value in values) and any(value != round(value, 2) for value in values)


def test_whole_numbers_and_listed_values_are_drawn_equally_often():
    depths, merges = drawn([DEPTH, MERGE], 12)
    assert Counter(depths) == {11: 3, 12: 3, 13: 3, 14: 3}
    assert Counter(merges) == {"rrf": 4, "isr": 4, "borda": 4}


def test_rounding_never_leaves_the_range():
    (values,) = drawn([Assumption(FOCUS.key, Plausible(1.00042, 1.00058), True)], 4)
    assert sorted(values) == [1.00042] * 2 + [1.00058] * 2


def test_assumptions_are_drawn_independently_and_from_the_seed():
    focus, ambiguous = drawn([FOCUS, AMBIGUOUS], 100)
    assert abs(stats.spearmanr(focus, ambiguous).statistic) < 0.3
    assert drawn([AMBIGUOUS], 100) == [ambiguous] != drawn([AMBIGUOUS], 100, seed=1)
