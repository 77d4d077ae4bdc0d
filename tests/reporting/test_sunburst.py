import polars as pl
import pytest

from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_sim.reporting.sunburst import MOST_NODES, sunbursts


def test_the_smallest_of_too_many_categories_are_counted_in_their_parents():
    names = [f"{top}/{top}{number}" for top in "ab" for number in range(1000)]
    weights = [3.0] * 1000 + [1.0] * 1000
    shares = pl.DataFrame({"step": 1, "category": names, "true": weights, "learned": weights})
    true = sunbursts(Taxonomy.from_paths(names), shares)["data"][0]
    drawn = dict(zip(true["labels"], true["values"], strict=True))

    kept_of_b = MOST_NODES - 3 - 1000  # the root and the two tops take three places
    assert len(drawn) == MOST_NODES
    assert (drawn["a"], drawn["b"]) == (0, pytest.approx((1000 - kept_of_b) / 4000))
    assert sum(drawn.values()) == pytest.approx(1)


def test_the_slider_starts_when_a_cohort_arrives():
    shares = pl.DataFrame({"step": [1, 2, 3], "category": "a", "true": [None, 1.0, 1.0], "learned": [None, 1.0, 1.0]})
    (slider,) = sunbursts(Taxonomy.from_paths("ab"), shares)["layout"]["sliders"]
    assert [step["label"] for step in slider["steps"]] == ["2", "3"]
