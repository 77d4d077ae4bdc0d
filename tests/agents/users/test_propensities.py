"""The `propensity` column is the chance that a result was examined, or null where that is not known."""

import numpy as np
import polars as pl
import pytest

from metasearch_agents.core.registry import REGISTRY
from metasearch_agents.users.clicks import Position
from metasearch_sim import ClickModel, UserAgent


class ReadsTwo(UserAgent):
    def click(self, page):
        return [result for result in super().click(page) if result.rank <= 2]


class Even(ClickModel):
    def attraction(self, appeal):
        return np.full(appeal.shape, 0.5)

    def persistence(self, gains, clicks):
        return np.where(clicks, 0.2, 1.0)


class LooksAtTwo(Even):
    def examined(self, gains, attracted, uniforms):
        return np.broadcast_to(np.arange(gains.shape[1]) < 2, gains.shape)


class TopTwo:
    def examined(self, gains, attracted, uniforms):
        return super().examined(gains, attracted, uniforms) & (np.arange(gains.shape[1]) < 2)


class LooksAtTwoByAMixin(TopTwo, Even):
    pass


class StopsAfterTwoClicks(Even):
    def persistence(self, gains, clicks):
        return 1.0 * (np.cumsum(clicks, axis=1) < 2)


@pytest.fixture
def pages(small, monkeypatch):
    def live(family, cls):
        monkeypatch.setitem(REGISTRY[family], "mine", cls)
        own = {"users.own": {"count": 5, "habits": "textbook", family: "mine"}}
        return small(own, steps=1).log.tables()["searches"]

    return live


@pytest.mark.parametrize(
    ("family", "cls"),
    [("behaviour", ReadsTwo), ("clicks", LooksAtTwo), ("clicks", LooksAtTwoByAMixin), ("clicks", StopsAfterTwoClicks)],
)
def test_it_is_null_for_a_cohort_that_reads_by_a_rule_of_its_own(pages, family, cls):
    third = pages(family, cls).filter(rank=3)
    assert third.filter(cohort="own")["propensity"].to_list() == [None] * 5
    assert third.filter(cohort="everyone")["propensity"].to_list() == [0.48] * 10


def test_a_rule_of_examination_can_build_on_the_position_model():
    class ByPosition(Position):
        def examined(self, gains, attracted, uniforms):
            return super().examined(gains, attracted, uniforms) & (gains > 0)

    model, gains = ByPosition(Position.Params(examination=[0.9, 0.9, 0.1])), np.array([[1.0, 0, 1]])
    assert model.examined(gains, gains > 0, np.full((1, 3), 0.5)).tolist() == [[True, False, False]]
    assert np.isnan(model.propensities(gains, gains)).all()


def test_persistence_need_not_be_linear_in_clicks(pages):
    third = pages("clicks", Even).filter(cohort="own", rank=3)
    assert third["propensity"].to_list() == pytest.approx([(0.5 * 0.2 + 0.5) ** 2] * 5)


def test_it_counts_the_sure_click_on_a_result_that_is_sought_again(small):
    one_click = {"refind": 1, "clicks": {"kind": "dcm", "persistence": [0], "pull": [0]}}
    model = small({"users.everyone": one_click, "broker.merge": "rrf", "log.sample": "all"}, steps=1)
    finds = model.day.finds
    model.step()
    sought_first = np.flatnonzero(model.day.pages.docs[:, 0] == finds)
    second = model.log.tables()["searches"].filter(step=2, rank=2)
    assert len(sought_first) > 10
    assert set(second.filter(pl.col("user").is_in(sought_first))["propensity"]) == {0}
    assert set(second.filter(~pl.col("user").is_in(sought_first))["propensity"]) == {0.5}
