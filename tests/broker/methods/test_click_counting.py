"""`popularity` and `propensity-weighted`, on clicks counted by hand."""

import networkx as nx
import numpy as np
import pytest

from metasearch_agents.core.draws import Draws
from metasearch_agents.core.registry import create, resolve
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.messages.lists import Lists
from metasearch_agents.messages.pages import Feedback, Signals
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker import plugins
from metasearch_sim.broker.context import Context


def scores(**spec):
    """One engine lists 0, 1, 2, 3. Rank 1 is clicked three times, rank 2 once, and rank 4 (page two) once."""
    plugins.load()
    context = Context(Taxonomy(nx.DiGraph()), np.zeros(4, np.int32), ["q"], ["a"], 4, Draws(0))
    pool = Pool(Lists.of(["a"], np.array([[[0, 1, 2, 3]]])))
    results = Signals.blank(np.array([[0, 1], [0, 1], [0, 1], [2, 3]]))
    results.clicks[:] = [[1, 0], [1, 0], [1, 1], [0, 1]]
    zeros, nothing = np.zeros(4, np.int32), Signals.blank(np.empty((4, 0), np.int32))
    feedback = Feedback(1, np.arange(4), zeros, np.array([0, 0, 0, 2]), results, nothing, pool, zeros)
    merge = create("merge", resolve("merge", spec), context)
    context.teach(feedback)
    merge.learn(feedback)
    return merge.scores(pool)


def test_popularity_blends_raw_counts_with_the_base():
    base = 61 / np.array([61, 62, 63, 64])
    assert scores(kind="popularity", b=0.25) == pytest.approx(0.75 * base + 0.25 * np.array([3, 1, 0, 1]) / 3)


def test_at_b_1_the_base_breaks_ties():
    _, second, _, fourth = scores(kind="popularity", b=1)
    assert second > fourth == pytest.approx(second)


def test_clicks_weigh_as_the_inverse_of_their_propensity():
    weighted = np.array([3 / 0.8, 1 / 0.4, 0, 1 / (0.4 * 2 / 4)])
    given = scores(kind="propensity-weighted", b=1, propensities=[0.8, 0.4])
    assert given == pytest.approx(weighted / 5, abs=1e-8)
    assert scores(kind="propensity-weighted", b=1) == pytest.approx(np.array([3, 2, 0, 4]) / 4, abs=1e-8)
