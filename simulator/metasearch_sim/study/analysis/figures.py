"""Each measure's value in each replicate: the samples that every interval and test is made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.users.cohort import Cohort
from metasearch_sim.model.event import Event
from metasearch_sim.model.scenario.schema import Logging, Scenario
from metasearch_sim.study.analysis.statistics import Interval, interval
from metasearch_sim.study.analysis_plan import Analysis, Comparison
from metasearch_sim.study.changes import Label, Point
from metasearch_sim.study.results.folder import Results
from metasearch_sim.study.study import Study


@dataclass(frozen=True)
class ReplicateValues:
    """A value for each replicate, NaN where there is none. Samples are subtracted replicate by replicate.

    Attributes:
        by_topic: (replicates, topics), as `interval` takes it, where topics are a sample too.
        asked: Which of those topics the values rest on.
    """

    values: Floats
    by_topic: Floats | None = None
    asked: Bools | bool = False

    def __sub__(self, other: "ReplicateValues") -> "ReplicateValues":
        values = self.values - other.values
        if self.by_topic is None or other.by_topic is None:
            return ReplicateValues(values)
        return ReplicateValues(values, self.by_topic - other.by_topic, self.asked | other.asked)

    @cached_property
    def interval(self) -> Interval:
        """The mean, with its interval and p-value."""
        return interval(self.values, None if self.by_topic is None else self.by_topic[:, self.asked])


@dataclass(frozen=True)
class Series:
    """The rows of one arm at one sweep point, for one cohort or for all users."""

    replicates: Ints
    steps: Ints
    values: Floats
    """(rows, measures), NaN where undefined."""

    def means(self, first: int, last: int, replicates: int) -> Floats:
        """Return (replicates, measures): the means over the steps from `first` to `last`, NaN without any."""
        rows = (first <= self.steps) & (self.steps <= last)
        known = np.isfinite(self.values[rows])
        totals, counts = np.zeros((2, replicates, self.values.shape[1]))
        np.add.at(totals, self.replicates[rows] - 1, np.where(known, self.values[rows], 0))
        np.add.at(counts, self.replicates[rows] - 1, known)
        with np.errstate(invalid="ignore"):
            return totals / counts


class Figures:
    """The measures of a study's finished runs, as arrays. Sums are NumPy's, since polars' vary with the threads.

    Attributes:
        results: The tables of those runs.
        study: As its manifest outlines it.
        comparisons: Each of its contrasts at each sweep point.
        measures: The names of the columns of each `Series`.
        replicates: How many were planned.
    """

    def __init__(self, results: Results) -> None:
        self.results, self.study = results.finished_runs(), _outline(results.manifest)
        self.comparisons = self.study.analysis.comparisons(self.study.points)
        self.replicates = self.study.scenarios[0].replicates
        self.measures: list[str] = []
        self._series: dict[tuple[Any, ...], dict[str | None, Series]] = {}
        if "steps" not in results:
            return
        keys = ["arm", *results.manifest["sweep"], "cohort"]
        table = pl.concat([self.results.scan("steps"), self.results.scan("cohorts")], how="diagonal_relaxed")
        numeric = table.drop(*keys, "replicate", "step").select(pl.selectors.numeric() | pl.selectors.boolean())
        self.measures = numeric.collect_schema().names()
        for (*setting, cohort), own in table.filter(self._used()).collect().partition_by(keys, as_dict=True).items():
            values = own[self.measures].cast(pl.Float64).to_numpy() if self.measures else np.empty((len(own), 0))
            series = Series(own["replicate"].to_numpy(), own["step"].to_numpy(), values)
            self._series.setdefault(tuple(setting), {})[cohort] = series

    def series(self, point: Mapping[str, Label], arm: str) -> dict[str | None, Series]:
        """Return an arm's rows by cohort, with None for all users. Nothing, if none of its runs finished."""
        return self._series.get((arm, *point.values()), {})

    def sample(self, comparison: Comparison) -> ReplicateValues:
        """Return the paired differences of a comparison or, for a side of one that is a single mean, its values."""
        if sides := comparison.sides():
            return self.sample(sides[0]) - self.sample(sides[1])
        series, measure = self.series(comparison.point, comparison.arm).get(comparison.cohort), comparison.measure
        if series is None or measure not in self.measures:
            return ReplicateValues(np.full(self.replicates, np.nan))
        means = series.means(*comparison.window, self.replicates)[:, self.measures.index(measure)]
        by_topic = "topics" in self.results and measure in self.results.scan("topics").collect_schema()
        return self._with_topics(means, comparison) if by_topic else ReplicateValues(means)

    @cached_property
    def _topics(self) -> pl.Series:
        return self.results.scan("topics").select(pl.col("query").unique().sort()).collect()["query"]

    def _with_topics(self, means: Floats, side: Comparison) -> ReplicateValues:
        """Return one side's means, with each topic's influence on each of them.

        That is the topic's share of the searches, times its own mean's distance from the mean of all.
        """
        wanted = side.point | {"arm": side.arm} | ({} if side.cohort is None else {"cohort": side.cohort})
        rows = self.results.scan("topics").filter(pl.col("step").is_between(*side.window), **wanted)
        own = rows.select("replicate", "query", "searches", side.measure).drop_nulls(side.measure).collect()
        if own.is_empty():
            return ReplicateValues(means)
        runs, topics = own["replicate"].to_numpy() - 1, self._topics.search_sorted(own["query"]).to_numpy()
        values, searches = own[side.measure].to_numpy(), own["searches"].to_numpy()
        shares = searches / np.bincount(runs, searches)[runs]
        influence = np.zeros((self.replicates, len(self._topics)))
        np.add.at(influence, (runs, topics), shares * (values - np.bincount(runs, shares * values)[runs]))
        return ReplicateValues(means, influence, np.bincount(topics, minlength=len(self._topics)) > 0)

    def _used(self) -> pl.Expr:
        """Select the first logged steps, and everything from the earliest window on."""
        scenarios = self.study.scenarios
        starts = [self.study.analysis.steps([scenario])[0] for scenario in scenarios]
        starts += [min(each.window, each.versus_window or each.window)[0] for each in self.comparisons]
        return (pl.col("step") >= min(starts)) | pl.col("step").is_in({each.log.every for each in scenarios})


def _outline(manifest: Mapping[str, Any]) -> Study:
    """Return as much of a study as its analysis reads. This needs none of its input files or plug-ins."""
    points = [Point(point["values"], _arms(point["scenario"])) for point in manifest["points"]]
    analysis = Analysis.model_validate(manifest["analysis"])
    return Study(manifest["name"], _arms(manifest["scenario"]), [], analysis=analysis, sweep=points)


def _arms(scenarios: Mapping[str, Any]) -> dict[str, Scenario]:
    arms = {}
    for arm, scenario in scenarios.items():
        users = {
            name: _unchecked(Cohort, count=each["count"], activity=each["activity"])
            for name, each in scenario["users"].items()
        }
        events = {
            name: _unchecked(Event.Params, **{key: each[key] for key in Event.Params.model_fields})
            for name, each in scenario["events"].items()
        }
        # A cohort that arrives can be named in a contrast, but is in none of the usual ones.
        users |= {name: _unchecked(Cohort, count=0, activity=0) for name in events if events[name].kind == "add-users"}
        lengths = {key: scenario[key] for key in ("steps", "replicates")}
        arms[arm] = _unchecked(Scenario, **lengths, users=users, events=events, log=Logging(**scenario["log"]))
    return arms


def _unchecked(model: type[BaseModel], **fields: Any) -> Any:
    """Make a model with only some fields. The others are None, since their defaults may need the registry."""
    return model.model_construct(**dict.fromkeys(model.model_fields) | fields)
