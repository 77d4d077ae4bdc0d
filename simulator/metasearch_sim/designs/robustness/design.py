"""`robust`: a sensitivity analysis of a study's contrasts, with its findings and figures."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from operator import itemgetter
from typing import Any

import polars as pl
from pydantic import Field

from metasearch_agents.core.registry import Spec, register
from metasearch_sim.designs.robustness.plan import WORLDS, plan
from metasearch_sim.designs.robustness.sentences import briefly, held_fixed
from metasearch_sim.designs.robustness.tables import tables
from metasearch_sim.designs.robustness.worlds import AS_WRITTEN, TOGETHER
from metasearch_sim.reporting.charts import Figure, axis, by_row, compose, inert, look, marks
from metasearch_sim.reporting.design import Design
from metasearch_sim.reporting.panel import Panel
from metasearch_sim.reporting.runs import Row, Runs
from metasearch_sim.reporting.tables import MOST_ROWS, Table
from metasearch_sim.reporting.wording import number, span
from metasearch_sim.study.api import design_keys, run
from metasearch_sim.study.document import Source
from metasearch_sim.study.execution.runner import Runner
from metasearch_sim.study.results.folder import Results
from metasearch_sim.study.study import Study

_DRAWN = look(0)["marker"] | {"size": 7}
_WRITTEN = {"color": "#000000", "symbol": "square", "size": 10}
_MOST_SPLITS = 8
_Drawing = Callable[[Runs, list[Row]], Figure]


def robust(
    scenario: Source,
    overrides: Mapping[str, Any] | None = None,
    *,
    contrast: str | None = None,
    worlds: int | None = None,
    **options: Any,
) -> Results:
    """Rerun a study's contrasts across its assumptions, and return the tables.

    `verdicts` has a row for each contrast: its `mean` over the plausible worlds, the range to expect in another,
    and a `sentence`. `splits` has the same for each value of each assumption, `robust` the difference in each
    world, `worlds` what each assumes, and `contrasts` the test of the study as written.

    Args:
        contrast: The only one to rerun. Left out, all of them.
        worlds: How many worlds to draw with all the assumptions varied together. Left out, 40.

    The other arguments, and the errors, are those of `run`.
    """
    return run(scenario, {**(overrides or {}), **design_keys("robust", contrast=contrast, worlds=worlds)}, **options)


@register("design", "robust")
class Robust(Design):
    """A sensitivity analysis: rerun the contrasts under other plausible assumptions, and say what to expect."""

    class Params(Spec):
        contrast: str | None = Field(None, description="The only contrast to rerun. Left out, all of them.")
        worlds: int = Field(WORLDS, description="Worlds in which all the assumptions vary together.")

    keeps = ()
    tables = staticmethod(tables)

    def plan(self, study: Study, runner: Runner) -> Study:
        return plan(study, self.params.contrast, self.params.worlds)

    def printed(self, runs: Runs) -> Iterator[str]:
        verdicts = runs.results["verdicts"]
        yield from ("Under other assumptions", *verdicts["sentence"], *held_fixed(verdicts.to_dicts()))

    def methods(self, runs: Runs) -> Iterator[str]:
        if varied := ", ".join(dict.fromkeys(runs.results["worlds"]["assumption"])):
            yield f"Each contrast was run again with other plausible values of these assumptions: {varied}."
        yield from held_fixed(runs.results["verdicts"].to_dicts())

    def findings(self, runs: Runs) -> tuple[list[str], list[Table]]:
        """Return the summary of each contrast, as sentences and as a table."""
        verdicts = runs.results["verdicts"].head(MOST_ROWS).to_dicts()
        rows = [
            {"Contrast": row["contrast"], **{short: row[key] for key, short in runs.short.items()}}
            | {"Mean": number(row["mean"], "+"), "95% interval": span(row["mean_low"], row["mean_high"])}
            | {"In another world": span(row["predicted_low"], row["predicted_high"])}
            | {"Matters most": row["matters_most"] or "-", "Measure": runs.title(row["measure"])}
            for row in verdicts
            if "mean" in row  # which folders of 0.2.0 lack
        ]
        caption = "Each contrast's mean difference, and the 95% prediction interval for another world. "
        caption += "Neither is corrected for the number of contrasts."
        numeric = ["Mean", "95% interval", "In another world"]
        table = Table.of(rows, caption, title="Over the plausible worlds", name="verdicts", numeric=numeric)
        return [row["sentence"] for row in verdicts], [table] if rows else []

    def panels(self, runs: Runs) -> Iterator[Panel]:
        """Yield the specification curve of each contrast, and the effect of each assumption on it."""
        caption = "The contrast in every world, from lowest to highest, with 95% intervals over its replicates."
        yield from _panel(runs, "specification", "Specification curve", caption, runs.results["robust"], _curve)
        if "splits" in runs.results:
            splits = runs.results["splits"].rename({"mean": "difference", "mean_low": "low", "mean_high": "high"})
            splits = splits.filter(pl.col("assumption").rle_id().over("contrast", *runs.short) < _MOST_SPLITS)
            caption = "Means over the worlds that have each value, with 95% intervals. These assumptions seem to "
            caption += "matter most, but any that the findings do not name may be here by chance."
        else:  # up to 0.2.0, each assumption was also changed alone
            splits = runs.results["robust"].filter(pl.col("assumption") != TOGETHER)
            caption = "The contrast with one assumption changed at a time, with 95% intervals."
        yield from _panel(runs, "assumptions", "By assumption", caption, splits, _split)


def _panel(runs: Runs, name: str, title: str, caption: str, table: pl.DataFrame, draw: _Drawing) -> Iterator[Panel]:
    """Yield a figure of the rows of each contrast at each sweep point, unless none has a difference."""
    groups = defaultdict(list)
    for row in table.drop_nulls("difference").with_columns(half=(pl.col("high") - pl.col("low")) / 2).to_dicts():
        point = runs.in_words({key: row[key] for key in runs.short})
        groups[row["contrast"] + f" ({point})" * bool(point)].append(row)
    if groups:
        menus = {"contrast": {each: each for each in groups}}
        yield Panel(name, title, caption, menus, lambda contrast: draw(runs, groups[contrast]), wide=True)


def _curve(runs: Runs, rows: list[Row]) -> Figure:
    drawn = runs.results["worlds"].filter(contrast=rows[0]["contrast"]).rows_by_key("world", named=True)
    points = []
    for place, row in enumerate(sorted(rows, key=itemgetter("difference")), 1):
        words = "\n".join(map(_assumed, drawn[int(row["value"])] if row["assumption"] == TOGETHER else [row]))
        points.append({"x": place, "y": row["difference"], "error_y": row["half"], "words": words})
    x = axis("rank among the worlds, lowest first", showgrid=False)
    return compose(_traces(points), xaxis=x, yaxis=_differences(runs, rows), showlegend=True, height=400)


def _split(runs: Runs, rows: list[Row]) -> Figure:
    names = list(map(_assumed, rows))
    points = [
        {"x": row["difference"], "y": name, "error_x": row["half"], "words": name}
        for name, row in zip(names, rows, strict=True)
    ]
    figure = by_row(_traces(points), _differences(runs, rows), "assumption", names, 22)
    figure["layout"]["yaxis"]["labelalias"] = {inert(name, 400): inert(briefly(name), 60) for name in names}
    return figure


def _assumed(row: Row) -> str:
    return AS_WRITTEN if row["assumption"] == AS_WRITTEN else f"{row['assumption']} = {row['value']}"


def _differences(runs: Runs, rows: list[Row]) -> dict[str, Any]:
    title = f"difference in {runs.title(rows[0]['measure'])}"
    return axis(title, zeroline=True, zerolinecolor="#222222", rangemode="tozero")


def _traces(points: list[Row]) -> list[dict[str, Any]]:
    """Return the marks of some worlds, with a trace of its own for the study as written."""
    written = [point for point in points if point["words"] == AS_WRITTEN]
    others = [point for point in points if point not in written]
    return [marks("other worlds", _DRAWN, others), marks(AS_WRITTEN, _WRITTEN, written)]
