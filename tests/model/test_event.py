import numpy as np
import pytest

from metasearch_agents.core.registry import REGISTRY
from metasearch_sim import Event, InputError, Measure


@pytest.fixture
def under(small, monkeypatch):
    def live(cls, steps, **params):
        monkeypatch.setitem(REGISTRY["event"], "mine", cls)
        return small({"events.mine": params, "broker.merge": "rrf"}, steps=steps)

    return live


def test_an_event_acts_on_every_day_that_it_holds(under):
    days = []

    class Daily(Event):
        def step(self):
            days.append(self.view.steps)

    under(Daily, 6, start=2, stop=5)
    assert days == [2, 3, 4]


def test_halving_quality_halves_the_gains(under):
    class Decay(Event):
        def begin(self):
            world = self.view.world
            world.set_quality(slice(None), world.documents.quality / 2)

    model = under(Decay, 1, start=2)
    day, ideal, lists = model.day, model.world.ideal_dcg, model.engines[0].ranked(20)[0]
    model.step()
    assert model.world.gains(day.searches.needs, day.pages.docs) == pytest.approx(day.gains / 2)
    assert model.world.ideal_dcg == pytest.approx(ideal / 2)
    assert not np.array_equal(model.engines[0].ranked(20)[0], lists)


@pytest.mark.parametrize(
    "code", ["world.documents.quality[:] *= 0.5", "world.relevance.values[0] = 1", "world.published = None"]
)
def test_any_other_way_of_changing_the_world_is_refused(under, code):
    class Meddle(Event):
        def begin(self):
            exec(code, {"world": self.model.world})

    with pytest.raises(InputError, match="set_quality"):
        under(Meddle, 1)


@pytest.mark.parametrize(("base", "name"), [(Event, "update"), (Event, "begins"), (Event, "start"), (Measure, "step")])
def test_a_hook_that_would_never_be_called_is_refused(base, name):
    with pytest.raises(InputError, match=f"Mine.{name} would never be used"):
        type("Mine", (base,), {name: lambda self: None})


def test_a_method_that_a_hook_calls_is_allowed(under):
    class Tidy(Event):
        def begin(self):
            self.apply()

        def apply(self):
            self.view.world.set_bait(np.array([3]), 0.5)

    assert under(Tidy, 1).world.bait[3] == 0.5
