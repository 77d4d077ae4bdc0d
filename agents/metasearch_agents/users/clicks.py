"""Click models: which results a user examines, and which of those attract a click.

A grade is twice the gain, so it runs from 0 to 2. Attractiveness follows appeal; satisfaction follows gain.
"""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from metasearch_agents.core.compute import Bools, Floats, kernel
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import Component, Spec, register
from metasearch_agents.users.presets import preset

EXAMINATION = (0.68, 0.61, 0.48, 0.34, 0.28, 0.20, 0.11, 0.10, 0.08, 0.06)

Chances = Annotated[list[Share], Field(min_length=1, max_length=1000)]


class ClickModel(Component):
    """A user who scans down the page, and after each result goes on with the chance `persistence`.

    Every array is (pages, places). A result is clicked if it is examined and it attracts. The cohort's snippet
    effect and trust bias are applied to what `attraction` returns.
    """

    def __init_subclass__(cls) -> None:
        """Make the propensities NaN if a model has its own rule of examination, and no formula to go with it."""
        nearest = next(vars(each) for each in cls.__mro__ if vars(each).keys() & {"examined", "propensities"})
        if "propensities" not in nearest:
            cls.propensities = lambda self, gains, attractiveness: np.full(gains.shape, np.nan)  # type: ignore[method-assign]

    def attraction(self, appeal: Floats) -> Floats:
        """Return each result's attractiveness, the chance of a click once examined: .1 + .9·(2^grade - 1)/3."""
        return np.exp(math.log(4) * appeal) * 0.3 - 0.2  # NumPy vectorises exp more widely than exp2

    def persistence(self, gains: Floats, clicks: Bools) -> Floats:
        """Return the chance of going on past each result."""
        raise NotImplementedError

    def examined(self, gains: Floats, attracted: Bools, uniforms: Floats) -> Bools:
        """Return which results are examined, given one uniform number for each."""
        examined = np.ones(gains.shape, bool)
        examined[:, 1:] = np.logical_and.accumulate(uniforms < self.persistence(gains, attracted), axis=1)[:, :-1]
        return examined

    def propensities(self, gains: Floats, attractiveness: Floats) -> Floats:
        """Return the chance that each result is examined, before any click is known.

        It is NaN if going on past a result depends on clicks elsewhere on the page.
        """
        everywhere = np.ones(gains.shape, bool)
        clicked, skipped = self.persistence(gains, everywhere), self.persistence(gains, ~everywhere)
        mixed = np.arange(gains.size).reshape(gains.shape) % 3 == 1
        if np.any(self.persistence(gains, mixed) != np.where(mixed, clicked, skipped)):
            return np.full(gains.shape, np.nan)
        chances = np.ones(gains.shape)
        chances[:, 1:] = np.cumprod(skipped + attractiveness * (clicked - skipped), axis=1)[:, :-1]
        return chances


class Fittable(ClickModel):
    """A click model whose attractiveness can be fitted to a log: `pull` gives its log-odds at some gains."""

    class Params(Spec):
        pull: list[Annotated[float, Field(ge=-20, le=20)]] | None = Field(
            None,
            min_length=1,
            max_length=20,
            description="Log-odds of a click once examined, at evenly spaced gains; left out, those of the habits.",
        )

    def attraction(self, appeal: Floats) -> Floats:
        if self.params.pull is None:
            return super().attraction(appeal)
        return 1 / (1 + np.exp(-by_gain(self.params.pull, appeal)))


@register("clicks", "position")
class Position(Fittable):
    """Each rank is examined with a fixed chance, whatever else is on the page. Past the last it falls as 1/rank.

    Source: Craswell, Zoeter, Taylor and Ramsey, “An experimental comparison of click position-bias models”, WSDM
    2008.
    """

    class Params(Fittable.Params):
        eta: float = Field(1.0, ge=0, le=100, description="Power of the examination chances; 0 removes the bias.")
        examination: Chances = Field(list(EXAMINATION), description="The chance for each rank.")

    def examined(self, gains: Floats, attracted: Bools, uniforms: Floats) -> Bools:
        return uniforms < Position.propensities(self, gains, gains)  # a subclass's own may be NaN

    def propensities(self, gains: Floats, attractiveness: Floats) -> Floats:
        given = self.params.examination
        chances = given[-1] * len(given) / np.arange(1, gains.shape[1] + 1)
        chances[: len(given)] = given[: len(chances)]
        return np.broadcast_to(chances**self.params.eta, gains.shape)


@register("clicks", "pbm")
class PositionBased(Position):
    """The position-based model: as `position`, but with the examination of a real log.

    Source: Craswell, Zoeter, Taylor and Ramsey, “An experimental comparison of click position-bias models”, WSDM
    2008.
    """

    class Params(Position.Params):
        examination: Chances = Field(preset("tasks")["clicks"]["examination"], description="The chance for each rank.")


@register("clicks", "ubm")
class UserBrowsing(Fittable):
    """The user browsing model: the chance of examining a rank depends on how far above it the last click was.

    Ranks past the table take its last row, falling as 1/rank.

    Source: Dupret and Piwowarski, “A user browsing model to predict search engine click data from past observations”,
    SIGIR 2008.
    """

    class Params(Fittable.Params):
        examination: list[Chances] | None = Field(
            None,
            min_length=1,
            description="A row for each rank, with a chance for each distance from the last click, and last the "
            "chance with no click above; left out, as in web.",
        )

        @model_validator(mode="after")
        def _fill(self) -> Self:
            self.examination = self.examination or preset("web")["clicks"]["examination"]
            if any(len(row) != rank for rank, row in enumerate(self.examination, 1)):
                raise InputError("examination needs one chance in its first row, two in its second, and so on.")
            return self

    def setup(self) -> None:
        self._tables: dict[int, Floats] = {}

    def examined(self, gains: Floats, attracted: Bools, uniforms: Floats) -> Bools:
        return _browse(self._table(gains.shape[1]), attracted, uniforms)

    def propensities(self, gains: Floats, attractiveness: Floats) -> Floats:
        return _examination(self._table(gains.shape[1]), np.full(gains.shape, attractiveness, float))

    def _table(self, places: int) -> Floats:
        """Return the chances by place, and by the rank of the last click, which is 0 for none."""
        if places not in self._tables:
            rows, table = self.params.examination, np.zeros((places, places))
            for rank in range(1, places + 1):
                row = np.array(rows[min(rank, len(rows)) - 1]) * min(len(rows) / rank, 1)
                table[rank - 1, :rank] = row[np.minimum(np.arange(rank, 0, -1), max(len(row) - 1, 1)) - 1]
                table[rank - 1, 0] = row[-1]
            self._tables[places] = table
        return self._tables[places]


@kernel
def _browse(table: Floats, attracted: Bools, uniforms: Floats) -> Bools:
    """Go down all the pages side by side, since each place of one page must wait for the place above."""
    examined, last = np.empty(attracted.shape, np.bool_), np.zeros(len(attracted), np.uint32)
    for place in range(attracted.shape[1]):
        for page in range(len(examined)):
            seen = uniforms[page, place] < table[place, last[page]]
            examined[page, place] = seen
            last[page] += (place + 1 - last[page]) * (seen & attracted[page, place])
    return examined


@kernel
def _examination(table: Floats, attractiveness: Floats) -> Floats:
    """Return each result's chance of being examined, summed over the ranks that may have had the last click."""
    chances, last = np.zeros(attractiveness.shape), np.empty(len(table) + 1)
    for page in range(len(chances)):
        last[0] = 1
        for place in range(len(table)):
            for rank in range(place + 1):
                examined = last[rank] * table[place, rank]
                chances[page, place] += examined
                last[rank] -= examined * attractiveness[page, place]
            last[place + 1] = chances[page, place] * attractiveness[page, place]
    return chances


@register("clicks", "dcm")
class DependentClicks(Fittable):
    """The dependent click model: the user reads down the page, and may stop only after a click.

    Source: Guo, Liu and Wang, “Efficient multiple-click models in web search”, WSDM 2009.
    """

    class Params(Fittable.Params):
        persistence: Chances = Field(
            [0.5], description="The chance of going on after a click at each rank; the last serves for the rest."
        )

    def persistence(self, gains: Floats, clicks: Bools) -> Floats:
        return 1 - clicks * (1 - np.take(self.params.persistence, np.arange(gains.shape[1]), mode="clip"))


@register("clicks", "dbn")
class DynamicBayesian(Fittable):
    """A click ends the reading of a page with the chance `satisfaction`; otherwise it goes on with the chance gamma.

    Source: Chapelle and Zhang, “A dynamic Bayesian network click model for web search ranking”, WWW 2009.
    """

    class Params(Fittable.Params):
        gamma: Share = Field(0.9, description="Chance that an unsatisfied user examines the next result.")
        satisfaction: Chances = Field([0.0, 1.0], description="That chance, at evenly spaced gains from 0 to 1.")

    def persistence(self, gains: Floats, clicks: Bools) -> Floats:
        return self.params.gamma * (1 - clicks * by_gain(self.params.satisfaction, gains))


class Cascade(ClickModel):
    """Chances of clicking, and of stopping after a click, interpolated between grades 0, 1 and 2."""

    click: ClassVar[tuple[float, float, float]]
    stop: ClassVar[tuple[float, float, float]]

    def attraction(self, appeal: Floats) -> Floats:
        return by_gain(self.click, appeal)

    def persistence(self, gains: Floats, clicks: Bools) -> Floats:
        return 1 - clicks * by_gain(self.stop, gains)


@register("clicks", "perfect")
class Perfect(Cascade):
    """A cascade user who reads the whole page, and never clicks a worthless result.

    Source: Hofmann, Schuth, Whiteson and de Rijke, “Reusing historical interaction data for faster online learning to
    rank for IR”, WSDM 2013.
    """

    click, stop = (0.0, 0.5, 1.0), (0.0, 0.0, 0.0)


@register("clicks", "navigational")
class Navigational(Cascade):
    """A cascade user who looks for one good result, and mostly stops on finding it.

    Source: Hofmann, Schuth, Whiteson and de Rijke, “Reusing historical interaction data for faster online learning to
    rank for IR”, WSDM 2013.
    """

    click, stop = (0.05, 0.5, 0.95), (0.2, 0.5, 0.9)


@register("clicks", "informational")
class Informational(Cascade):
    """A cascade user who clicks freely, and often reads on.

    Source: Hofmann, Schuth, Whiteson and de Rijke, “Reusing historical interaction data for faster online learning to
    rank for IR”, WSDM 2013.
    """

    click, stop = (0.4, 0.7, 0.9), (0.1, 0.3, 0.5)


def by_gain(table: Sequence[float], gains: Floats) -> Floats:
    """Return a table's values at some gains, interpolated. Its entries are for evenly spaced gains from 0 to 1."""
    spans = len(table) - 1
    values = table[0] + spans * (table[min(spans, 1)] - table[0]) * gains
    for knot in range(1, spans):  # ten times as quick as np.interp
        values += (table[knot + 1] - 2 * table[knot] + table[knot - 1]) * np.maximum(spans * gains - knot, 0)
    return values
