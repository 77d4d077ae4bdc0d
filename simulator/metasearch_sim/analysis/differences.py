"""A contrast's value in each replicate: the sample that every interval and test is made from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Bools, Floats
from metasearch_sim.analysis.run_measures import Figures
from metasearch_sim.analysis.statistics import Interval, interval
from metasearch_sim.results.folder import Results
from metasearch_sim.study.analysis import Comparison, SignedMean


@dataclass(frozen=True)
class ReplicateValues:
    """A value for each replicate, NaN where there is none. Samples combine replicate by replicate.

    Attributes:
        by_topic: (replicates, topics), as `interval` takes it, where topics are a sample too.
        asked: Which of those topics the values rest on.
    """

    values: Floats
    by_topic: Floats | None = None
    asked: Bools | bool = False

    def plus(self, other: "ReplicateValues", times: float = 1) -> "ReplicateValues":
        """Return this sample with a multiple of another added."""
        values = self.values + times * other.values
        if self.by_topic is None or other.by_topic is None:
            return ReplicateValues(values)
        return ReplicateValues(values, self.by_topic + times * other.by_topic, self.asked | other.asked)

    def shifted(self, amount: float) -> "ReplicateValues":
        """Return this sample with a number added to every value."""
        return replace(self, values=self.values + amount)

    @cached_property
    def interval(self) -> Interval:
        """The mean, with its interval and p-value."""
        return interval(self.values, None if self.by_topic is None else self.by_topic[:, self.asked])


class Differences:
    """Works out comparisons from the tables of the finished runs."""

    def __init__(self, results: Results, figures: Figures) -> None:
        self._results, self._figures = results, figures

    def sides(self, comparison: Comparison) -> tuple[ReplicateValues, ReplicateValues]:
        """Return the side that is wanted, and the side that is subtracted from it."""
        wanted, subtracted = (self._total(terms, comparison.measure) for terms in comparison.sides())
        return wanted, subtracted

    def of(self, comparison: Comparison) -> ReplicateValues:
        """Return the paired differences."""
        wanted, subtracted = self.sides(comparison)
        return wanted.plus(subtracted, -1)

    def _total(self, terms: list[SignedMean], measure: str) -> ReplicateValues:
        total, *others = (self._sample(term, measure) for term in terms)
        for term, other in zip(terms[1:], others, strict=True):
            total = total.plus(other, term.sign)
        return total

    def _means(self, term: SignedMean, measure: str) -> Floats:
        figures = self._figures
        series = figures.of(term.point, term.arm).get(term.cohort)
        if series is None or measure not in figures.measures:
            return np.full(figures.replicates, np.nan)
        return series.means(*term.window, figures.replicates)[:, figures.measures.index(measure)]

    @cached_property
    def _topics(self) -> pl.Series:
        return self._results.scan("topics").select(pl.col("query").unique().sort()).collect()["query"]

    def _sample(self, term: SignedMean, measure: str) -> ReplicateValues:
        """Return a term's means and, if topics are logged, how far each topic pulls each of them.

        A topic pulls a mean by its share of the searches times its own mean's distance from it.
        """
        means = self._means(term, measure)
        if "topics" not in self._results or measure not in self._results.scan("topics").collect_schema():
            return ReplicateValues(means)
        wanted = term.point | {"arm": term.arm} | ({} if term.cohort is None else {"cohort": term.cohort})
        rows = self._results.scan("topics").filter(pl.col("step").is_between(*term.window), **wanted)
        own = rows.select("replicate", "query", "searches", measure).drop_nulls(measure).collect()
        if own.is_empty():
            return ReplicateValues(means)
        runs, topics = own["replicate"].to_numpy() - 1, self._topics.search_sorted(own["query"]).to_numpy()
        values, searches = own[measure].to_numpy(), own["searches"].to_numpy()
        shares = searches / np.bincount(runs, searches)[runs]
        pulls = np.zeros((self._figures.replicates, len(self._topics)))
        np.add.at(pulls, (runs, topics), shares * (values - np.bincount(runs, shares * values)[runs]))
        return ReplicateValues(means, pulls, np.bincount(topics, minlength=len(self._topics)) > 0)
