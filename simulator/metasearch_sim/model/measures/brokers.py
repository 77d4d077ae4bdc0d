"""How each of several brokers fares, and the verdict of an online test between them."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import stdtr

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import Spec, register
from metasearch_agents.messages.pages import ALL
from metasearch_sim.model.day import Shown
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Column, Measure

_COLUMNS = {
    "share": Column("share of users", "Share of the users whom the broker had that day, or half if interleaved."),
    "searches": Column("searches", "Searches that the broker answered, alone or with another."),
    "clicks": Column("clicks per search", "Clicks on the broker's results, per search that it answered."),
    "ndcg": Column("nDCG@10", "Mean nDCG@10 of the broker's own first pages, before any interleaving."),
    "wins": Column("searches won", "Interleaved searches in which its results earned more clicks than the other's."),
}


class Difference(NamedTuple):
    """A difference in some outcome per search, with its variance when users are the independent units."""

    mean: float
    variance: float
    freedom: int

    @classmethod
    def by_user(cls, totals: Floats | Ints, searches: Floats | Ints, homes: Ints, broker: int) -> "Difference":
        """Return a broker's mean less the first broker's, given each user's total outcome and number of searches.

        Where all users meet both, the outcomes are differences already. The variance is the delta method's.
        """
        mean, variance, freedom = 0.0, 0.0, 0
        for sign, home in [(1, ALL)] if (homes == ALL).all() else [(1, broker), (-1, 0)]:
            users = np.flatnonzero((homes == home) & (searches > 0))
            if len(users) < 2:
                return cls(np.nan, np.nan, 0)
            own, counts = totals.take(users), searches.take(users)
            ratio = own.sum() / counts.sum()
            mean, freedom = mean + sign * ratio, freedom + len(users) - 1
            variance += np.square(own - ratio * counts).sum() / counts.sum() ** 2 * len(users) / (len(users) - 1)
        return cls(mean, variance, freedom)

    @property
    def p(self) -> float:
        """The two-sided p-value of a t test."""
        return 2 * stdtr(self.freedom, -abs(self.mean) / self.variance**0.5) if self.variance else float(not self.mean)


@register("measure", "brokers")
class ByBroker(Measure):
    """The `brokers` table and, for an online test, the table `tests`. A scenario with several brokers has it.

    A split test compares clicks per search, and an interleaved one wins per search. Both are tested by user.

    Attributes:
        totals: (2, users): each user's outcomes and searches in the test so far.
    """

    class Params(Spec):
        start: int = Field(1, ge=1, description="The first day that counts towards an online test.")

        def check(self, scenario: Any) -> None:
            if self.start > scenario.steps:
                raise InputError(f"start is after the last step, {scenario.steps}. Lower it, or raise steps.")

    columns = {f"{name}:NAME": _COLUMNS[name] for name in ("share", "clicks", "ndcg")}
    tables = {"brokers": _COLUMNS, "tests": {}}

    def setup(self) -> None:
        self._brokers: Any = self.view.brokers
        self._routing, self._names = self._brokers.routing, np.array(list(self._brokers), object)
        self.totals, self._ndcg = np.zeros((2, len(self.view.population))), np.zeros((2, len(self._names)))
        self._daily: list[list[float]] = []

    def observe(self, day: Any, logged: bool) -> None:
        if not self._routing:
            return
        testing = self._routing.randomised and day.step >= self.params.start
        if not (logged or testing):
            return
        pages, homes, size = day.pages, self._routing.homes, len(self._names)
        rows, cells = day.results.clicked[0], day.results.click_cells
        sources, searches = pages.sources.take(cells), _served(pages.routes, size)
        ndcg = np.array([self._own_ndcg(day, number) for number in range(size)]).T
        users = _served(homes[self.view.population.present & ~self.view.population.away], size)
        with np.errstate(invalid="ignore"):
            self._row = {"share": users / users.sum(), "searches": searches}
            self._row |= {"clicks": np.bincount(sources, minlength=size) / searches, "ndcg": ndcg[0] / ndcg[1]}
        outcomes = day.clicks
        if size == 2 and (homes == ALL).all():
            outcomes = np.sign(np.bincount(rows, (2 * sources - 1) * pages.credited.take(cells), len(pages)))
            self._row["wins"] = np.array([np.count_nonzero(outcomes == side) for side in (-1, 1)])
        if testing:
            today = [np.bincount(day.searches.users, weights, len(homes)) for weights in (outcomes, None)]
            self.totals += today
            self._ndcg += ndcg
            self._daily.append([Difference.by_user(today[0], today[1], homes, n).variance for n in range(1, size)])

    def _own_ndcg(self, day: Any, number: int) -> tuple[float, int]:
        """Return the total nDCG of the first pages that a broker made, or would have made alone, and their number."""
        first, population = day.searches.turns == 1, self.view.population
        ndcg = day.ndcg[first & (day.pages.routes == number)]
        if len(mixed := np.flatnonzero(first & (day.pages.routes == ALL))):
            searches = day.searches.take(mixed)
            pages = self._brokers.alone(number, population.requests(searches, 0), day.ranking)
            ndcg = np.append(ndcg, Shown.judged(population, searches, day.ranking, pages).ndcg)
        return ndcg.sum(), len(ndcg)

    def record(self, day: Any, log: Log) -> None:
        if not self._routing:
            return
        log.rows("brokers", step=day.step, broker=self._names, **self._row)
        for column in (each.removesuffix("NAME") for each in self.columns):
            for name, value in zip(self._names, self._row[column[:-1]], strict=True):
                log.put(column + name, value)

    def finish(self, log: Log) -> None:
        if not (self._routing and self._daily):
            return
        homes, ndcg = self._routing.homes, self._ndcg[0] / np.where(self._ndcg[1], self._ndcg[1], np.nan)
        for number, daily in enumerate(np.transpose(self._daily), 1):
            found, counted = Difference.by_user(self.totals[0], self.totals[1], homes, number), daily[~np.isnan(daily)]
            log.rows(
                "tests",
                test=self._routing.params.kind,
                broker=self._names[number],
                baseline=self._names[0],
                days=len(daily),
                searches=int(self.totals[1, np.isin(homes, (0, number, ALL))].sum()),
                difference=found.mean,
                error=found.variance**0.5,
                daily_error=counted.mean() ** 0.5 if len(counted) else np.nan,
                p=found.p,
                ndcg_difference=ndcg[number] - ndcg[0],
            )


def _served(routes: Ints, brokers: int) -> Ints:
    """Return how many of some routes lead to each broker, alone or with the others."""
    counts = np.bincount(routes - ALL, minlength=brokers + 1)
    return counts[1:] + counts[0]
