"""What changes from step to step: the measures by arm, the engines' shares and the trust in experts."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import polars as pl
import polars.selectors as cs

from metasearch_sim.analysis.statistics import t_quantile
from metasearch_sim.reporting.charts import Events, curves, heat_map, named_axis, over_time
from metasearch_sim.reporting.panel import Panel, cohort_menu, measure_label, measure_menu, run_menus
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.style import DIGITS, NEGLIGIBLE, Figure, spaced

MOST_STEPS = 200
MOST_ARMS = 28
_MOST_LINES = 10
_MOST_ROWS = 40
_LEADING = {
    "ndcg": ("quality", "Quality of the pages", "1 is the best page that the world could give."),
    "profile_error": ("learning", "Error in the learned interests", "0 is a perfect match."),
}

Series = dict[tuple[Any, ...], pl.DataFrame]
_NO_ROWS = pl.DataFrame(schema={"step": pl.Int64, "mean": pl.Float64})


class Timeline:
    """Means over replicates by step. Each is worked out for all measures at once, and kept."""

    def __init__(self, runs: Runs) -> None:
        self.runs, self.arms = runs, runs.arms[:MOST_ARMS]
        self.logged = runs.distinct("steps", "step")["step"].sort().to_list()
        self._means = cache(self._work_out_means)

    def measure_panels(self) -> Iterator[Panel]:
        """Yield the two leading measures, and then any measure and its difference from the baseline."""
        runs = self.runs
        measures = measure_menu(self._measures("steps"), runs.results.summary.get("measure", "ndcg"))
        if not measures:
            return
        arms, points = run_menus(runs, "steps").values()
        cohorts = runs.distinct("cohorts", "cohort")["cohort"] if "cohorts" in runs.results else ()
        menus = {"cohort": cohort_menu(cohorts), "point": points}
        several = runs.distinct("steps", "replicate").height > 1
        how = "Means over replicates, with 95% intervals." if several else "One replicate, so no intervals."
        how += self._thinning()
        if len(runs.arms) > MOST_ARMS:
            how += f" Only the first {MOST_ARMS} of {len(runs.arms)} arms are drawn."
        for measure, (name, title, meaning) in _LEADING.items():
            if measure in measures:
                yield Panel(name, title, f"{meaning} {how}", menus, partial(self._by_arm, measure), most=60)
        others = {name: words for name, words in measures.items() if name not in _LEADING}
        yield Panel("measure", "Any measure", how, {"measure": others | measures, **menus}, self._by_arm)
        if len(arms) > 1 and self.arms[0] in arms:
            yield Panel(
                "difference",
                f"Difference from the baseline, {self.arms[0]}",
                f"Paired by replicate, so this can be clear where the arms' own bands overlap. {how}",
                {"measure": measures, **menus},
                partial(self._by_arm, paired=True),
            )

    def agent_panels(self) -> Iterator[Panel]:
        """Yield the engines and the experts."""
        runs, how = self.runs, f"Means over replicates.{self._thinning()}"
        if "engines" in runs.results and (measures := self._measures("engines")):
            yield Panel(
                "engines",
                "Engines",
                "An engine's share is the part of the results shown that it had returned. Several can return "
                f"the same result, so shares add up to more than 1. {how}",
                {"measure": measure_menu(measures, "share"), **run_menus(runs, "engines")},
                partial(self._by_agent, "engines", "engine"),
                most=96,
                wide=True,
            )
        if "trust" in runs.results and self._measures("trust"):
            confidence = pl.col("confidence")
            spread = runs.results.scan("trust").select(confidence.max() - confidence.min()).collect(engine="streaming")
            if spread.item() < NEGLIGIBLE:
                how = "It was the same for every expert throughout: the yoda personaliser would learn it."
            yield Panel(
                "trust",
                "Trust in experts",
                f"The confidence that a cohort's profiles place in each expert. {how}",
                {
                    "cohort": {name: name for name in runs.distinct("trust", "cohort")["cohort"]},
                    **run_menus(runs, "trust"),
                },
                partial(self._by_agent, "trust", "expert", "confidence"),
                most=24,
                wide=True,
            )

    def _by_arm(self, measure: str, cohort: str | None, point: int, paired: bool = False) -> Figure:
        if cohort is None:
            means = self._means("steps", "arm", point, paired)
        else:
            means = self._means("cohorts", "arm", point, paired, cohort=cohort)
        series = {arm: means.get((measure, arm), _NO_ROWS) for arm in self.arms}
        title = f"difference in {measure}" if paired else measure_label(measure)
        figure = curves(series, title, self._events(point, self.arms))
        if paired:
            figure["layout"]["yaxis"] |= {"zeroline": True, "zerolinecolor": "black", "rangemode": "tozero"}
        return figure

    def _by_agent(self, table: str, agent: str, measure: str, point: int, **equal: str) -> Figure:
        means = self._means(table, agent, point, False, **equal)
        series = {name: rows.select("step", "mean") for (each, name), rows in means.items() if each == measure}
        events, title = self._events(point, [equal["arm"]]), measure_label(measure)
        if len(series) <= _MOST_LINES:
            return curves(series, title, events)
        largest = sorted(series, key=lambda name: -series[name]["mean"].to_numpy().mean())[:_MOST_ROWS]
        steps = sorted({step for name in largest for step in series[name]["step"]})
        cells = [list(map(dict(series[name].iter_rows()).get, steps)) for name in largest]
        which = f"the {len(largest)} highest of {len(series)}" if len(series) > _MOST_ROWS else "highest first"
        figure = heat_map(cells, largest, title, x=steps)
        figure["layout"]["yaxis"] = named_axis(f"{agent} ({which})", largest, autorange="reversed")
        return over_time(figure, steps[-1], events)

    def _work_out_means(self, table: str, by: str, point: int, paired: bool, **equal: str) -> Series:
        """Return `step`, `mean`, `low` and `high`, by measure and by the value of column `by`."""
        edges = [step for span in self._events(point, self.arms).values() for step in span if step]
        steps = [*spaced(self.logged, MOST_STEPS), *edges, *(step - 1 for step in edges)]
        rows = self.runs.scan(table, point, **equal).filter(pl.col("step").is_in(steps))
        values = rows.select(by, "replicate", "step", self._numbers().cast(pl.Float64)).unpivot(
            index=[by, "replicate", "step"], variable_name="measure"
        )
        if paired:
            first = pl.col("arm") == self.arms[0]
            values = values.filter(~first).join(values.filter(first), ["measure", "replicate", "step"])
            values = values.with_columns(value=pl.col("value") - pl.col("value_right"))
        value = pl.col("value")
        means = (
            values.filter(value.is_finite())
            .group_by("measure", by, "step")
            .agg(mean=value.mean(), deviation=value.std(), count=pl.len())
            .collect(engine="streaming")
        )
        half = means["deviation"] / means["count"].sqrt() * t_quantile(means["count"].to_numpy() - 1.0)
        means = means.select("measure", by, "step", "mean", low=pl.col("mean") - half, high=pl.col("mean") + half)
        # The order of polars' sums varies. The first rounding keeps that from tipping the second.
        means = means.with_columns(cs.float().fill_nan(None).round(10).round_sig_figs(DIGITS))
        in_order = pl.col(by).str.extract(r"(\d{1,9})$").cast(pl.Int64, strict=False)  # web-2 before web-10
        return means.sort(pl.col(by).str.replace(r"\d+$", ""), in_order, by, "step").partition_by(
            "measure", by, as_dict=True
        )

    def _numbers(self) -> cs.Selector:
        return cs.numeric() - cs.by_name("replicate", "step", *self.runs.points[0], require_all=False)

    def _measures(self, table: str) -> list[str]:
        """Return the columns that are ever other than 0, as those of interests are not in a world of one category."""
        largest = self._numbers().as_expr().abs().max()
        found = self.runs.results.scan(table).select(largest).collect(engine="streaming")
        return [column.name for column in found if (column.item() or 0) > NEGLIGIBLE]

    def _thinning(self) -> str:
        total = len(self.logged)
        return f" About {MOST_STEPS} of the {total:,} logged steps are drawn." if total > MOST_STEPS else ""

    def _events(self, point: int, arms: list[str]) -> Events:
        """Return some arms' events. One that they do not all share is labelled with its arms."""
        having = defaultdict(list)
        for arm in arms:
            for name, event in self.runs.scenario(point, arm)["events"].items():
                if event["enabled"]:
                    having[name, event["start"], event["stop"]].append(arm)
        return {
            name if own == arms else f"{name} ({', '.join(own)})": (start, stop)
            for (name, start, stop), own in having.items()
        }
