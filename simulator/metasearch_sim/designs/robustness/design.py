"""`robust`: a sensitivity analysis of a study's contrasts, with its findings and figures."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl
from pydantic import Field

from metasearch_agents.core.registry import Spec, register
from metasearch_sim.designs.robustness.plan import WORLDS, plan
from metasearch_sim.designs.robustness.sentences import held_fixed, span
from metasearch_sim.designs.robustness.tables import tables
from metasearch_sim.designs.robustness.worlds import AS_WRITTEN, TOGETHER
from metasearch_sim.reporting.charts import DIGITS, Figure, axis, compose, inert, look
from metasearch_sim.reporting.design import Design
from metasearch_sim.reporting.panel import Panel
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.tables import MOST_ROWS, Table
from metasearch_sim.reporting.wording import number
from metasearch_sim.study.api import design_keys, run
from metasearch_sim.study.document import Source
from metasearch_sim.study.execution.runner import Runner
from metasearch_sim.study.results.folder import Results
from metasearch_sim.study.study import Study

_DRAWN = look(0)["marker"] | {"size": 7}
_WRITTEN = {"color": "#000000", "symbol": "square", "size": 10}
_MOST_SPLITS = 8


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

    def panels(self, runs: Runs) -> Iterator[Panel]:
        """Yield the specification curve of each contrast, and the effect of each assumption on it."""
        results = runs.results
        if not (worlds := _by_contrast(runs, results["robust"])):
            return
        drawn = results["worlds"].select("contrast", "world", words=pl.format("{} = {}", "assumption", "value"))
        yield Panel(
            "specification",
            "Specification curve",
            "The contrast in every world, from lowest to highest, with 95% intervals over its replicates.",
            {"contrast": {name: name for name in worlds}},
            lambda contrast: _curve(runs, worlds[contrast], drawn),
            wide=True,
        )
        if "splits" in results:
            splits = results["splits"].rename({"mean": "difference", "mean_low": "low", "mean_high": "high"})
            splits = splits.filter(pl.col("assumption").rle_id().over("contrast", *runs.short) < _MOST_SPLITS)
            caption = "Means over the worlds that have each value, with 95% intervals. These assumptions seem to "
            caption += "matter most, but any that the findings do not name may be here by chance."
        else:  # up to 0.2.0, each assumption was also changed alone
            splits = results["robust"].filter(pl.col("assumption") != TOGETHER)
            caption = "The contrast with one assumption changed at a time, with 95% intervals."
        if split := _by_contrast(runs, splits):
            menus = {"contrast": {name: name for name in split}}
            yield Panel(
                "assumptions", "By assumption", caption, menus, lambda contrast: _split(split[contrast]), wide=True
            )

    def findings(self, runs: Runs) -> tuple[list[str], list[Table]]:
        """Return the summary of each contrast, as sentences and as a table."""
        verdicts = runs.results["verdicts"].head(MOST_ROWS).to_dicts()
        rows = [
            {"Contrast": row["contrast"], **{short: row[key] for key, short in runs.short.items()}}
            | {"Measure": row["measure"], "Mean": number(row["mean"], "+"), "95% interval": span(row, "mean")}
            | {"In another world": span(row, "predicted"), "Matters most": row["matters_most"] or "-"}
            for row in verdicts
            if "mean" in row  # which folders of 0.2.0 lack
        ]
        caption = "Each contrast's mean difference over the plausible worlds, and the 95% prediction interval for "
        caption += "another. Neither is corrected for the number of contrasts."
        numeric = ["Mean", "95% interval", "In another world"]
        tables = [Table.of(rows, caption, name="verdicts", numeric=numeric)] if rows else []
        return [*(row["sentence"] for row in verdicts), *held_fixed(verdicts)], tables


def _by_contrast(runs: Runs, table: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Return the rows of each contrast at each sweep point, rounded and with `words` for their assumption's value."""
    swept = list(runs.results.manifest["sweep"])
    words = pl.concat_str("assumption", pl.col("value").replace("", None), separator=" = ", ignore_nulls=True)
    table = table.drop_nulls("difference").with_columns(pl.col("difference", "low", "high").round_sig_figs(DIGITS))
    return {
        name + (f" ({runs.in_words(dict(zip(swept, point, strict=True)))})" if swept else ""): rows
        for (name, *point), rows in table.with_columns(words=words)
        .partition_by("contrast", *swept, as_dict=True)
        .items()
    }


def _curve(runs: Runs, rows: pl.DataFrame, drawn: pl.DataFrame) -> Figure:
    own = drawn.filter(contrast=rows["contrast"][0])
    hover = [
        "<br>".join(map(inert, own.filter(world=int(value))["words"])) if name == TOGETHER else inert(words, 400)
        for name, value, words in rows.select("assumption", "value", "words").rows()
    ]
    rows = rows.with_columns(words=pl.Series(hover)).sort("difference", maintain_order=True).with_row_index("place", 1)
    return compose(
        _estimates(rows, "x", "y"),
        xaxis=axis("worlds, in order of difference", showgrid=False),
        yaxis=_differences(f"difference in {runs.column(rows['measure'][0]).title}"),
        showlegend=True,
        height=400,
    )


def _split(rows: pl.DataFrame) -> Figure:
    places = [inert(words, 400) for words in rows["words"]]
    short = [inert(words, 30) for words in rows["words"].str.replace(r"^[^=]*\.", "")]
    order = {"type": "category", "categoryarray": places, "autorange": "reversed"}
    return compose(
        _estimates(rows.with_columns(place=pl.Series(places), words=pl.Series(places)), "y", "x"),
        xaxis=_differences(f"Δ {rows['measure'][0]}"),
        yaxis=axis("assumption", labelalias=dict(zip(places, short, strict=True)), dtick=1, **order),
        height=130 + 22 * rows.height,
    )


def _differences(title: str) -> dict[str, Any]:
    return axis(title, zeroline=True, zerolinecolor="#222222", rangemode="tozero")


def _estimates(rows: pl.DataFrame, along: str, across: str) -> list[dict[str, Any]]:
    """Return points and intervals, with a trace of its own for the study as written, placed `along` one axis."""
    return [
        {
            "type": "scatter",
            "mode": "markers",
            "name": kind,
            along: own["place"].to_list(),
            across: own["difference"].to_list(),
            f"error_{across}": {
                "array": ((own["high"] - own["low"]) / 2).round_sig_figs(DIGITS).to_list(),
                "color": marker["color"],
                "thickness": 1,
                "width": 0,
            },
            "hovertext": own["words"].to_list(),
            "hoverinfo": f"{across}+text",
            "marker": marker,
        }
        for kind, marker in (("other worlds", _DRAWN), (AS_WRITTEN, _WRITTEN))
        if (own := rows.filter((pl.col("assumption") == AS_WRITTEN) == (kind == AS_WRITTEN))).height
    ]
