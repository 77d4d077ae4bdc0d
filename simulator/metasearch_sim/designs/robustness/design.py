"""`robust`: a sensitivity analysis of a study's contrasts, with its findings and figures."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl
import polars.selectors as cs
from pydantic import Field

from metasearch_agents.core.registry import Spec, register
from metasearch_sim.designs.robustness.plan import WORLDS, plan
from metasearch_sim.designs.robustness.tables import tables
from metasearch_sim.designs.robustness.worlds import AS_WRITTEN, TOGETHER
from metasearch_sim.reporting.charts import DIGITS, GREY, Figure, axis, compose, inert, look
from metasearch_sim.reporting.design import Design
from metasearch_sim.reporting.panel import Panel
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.tables import MOST_ROWS, Table
from metasearch_sim.study.api import design_keys, run
from metasearch_sim.study.document import Source
from metasearch_sim.study.execution.runner import Runner
from metasearch_sim.study.results.folder import Results
from metasearch_sim.study.study import Study

_KIND = (
    pl.when("reversed")
    .then(pl.lit("reversed"))
    .when(pl.col("assumption").is_in([AS_WRITTEN, TOGETHER]))
    .then("assumption")
    .otherwise(pl.lit("one at a time"))
)
_MARKERS = {
    "one at a time": look(0)["marker"] | {"size": 7},
    TOGETHER: look(2)["marker"] | {"size": 7},
    "reversed": look(1)["marker"] | {"symbol": "x", "size": 9},
    AS_WRITTEN: {"color": "#000000", "symbol": "square", "size": 10},
}


def robust(
    scenario: Source,
    overrides: Mapping[str, Any] | None = None,
    *,
    contrast: str | None = None,
    worlds: int | None = None,
    **options: Any,
) -> Results:
    """Rerun a study's contrasts across its assumptions, and return the tables.

    `verdicts` has a row for each contrast, with its `verdict` and its `sentence`. `robust` has each contrast's
    difference in each world, `worlds` what the drawn worlds assume, and `contrasts` the primary test.

    Args:
        contrast: The only one to rerun. Left out, all of them.
        worlds: How many worlds to draw with all the assumptions varied together. Left out, 20.

    The other arguments, and the errors, are those of `run`.
    """
    return run(scenario, {**(overrides or {}), **design_keys("robust", contrast=contrast, worlds=worlds)}, **options)


@register("design", "robust")
class Robust(Design):
    """A sensitivity analysis: rerun the contrasts under other plausible assumptions, and say whether each holds."""

    class Params(Spec):
        contrast: str | None = Field(None, description="The only contrast to rerun. Left out, all of them.")
        worlds: int = Field(WORLDS, description="Worlds in which all the assumptions vary together.")

    keeps = ()
    tables = staticmethod(tables)

    def plan(self, study: Study, runner: Runner) -> Study:
        return plan(study, self.params.contrast, self.params.worlds)

    def printed(self, runs: Runs) -> Iterator[str]:
        verdicts = runs.results["verdicts"]
        yield "Under other assumptions"
        yield from verdicts["sentence"]
        for (keys,), rows in verdicts.drop_nulls("left_alone").partition_by("left_alone", as_dict=True).items():
            yield f"Left alone, as part of the design of {', '.join(dict.fromkeys(rows['contrast']))}: {keys}"

    def methods(self, runs: Runs) -> Iterator[str]:
        if varied := ", ".join(dict.fromkeys(runs.results["worlds"]["assumption"])):
            yield f"Each contrast was run again with other plausible values of these assumptions: {varied}."

    def panels(self, runs: Runs) -> Iterator[Panel]:
        """Yield the specification curve of each contrast, and the effect of each assumption on it."""
        results, swept = runs.results, list(runs.results.manifest["sweep"])
        table = results["robust"].drop_nulls("difference").with_columns(kind=_KIND)
        by_contrast = {
            name + (f" ({runs.in_words(dict(zip(swept, point, strict=True)))})" if swept else ""): rows
            for (name, *point), rows in table.partition_by("contrast", *swept, as_dict=True).items()
        }
        if not by_contrast:
            return
        drawn = results["worlds"].select("contrast", "world", words=pl.format("{} = {}", "assumption", "value"))

        def rows_of(contrast: str) -> pl.DataFrame:
            rows = by_contrast[contrast].with_columns(cs.float().round_sig_figs(DIGITS))
            own = drawn.filter(contrast=rows["contrast"][0])
            words = [
                "<br>".join(map(inert, own.filter(world=int(value))["words"]))
                if name == TOGETHER
                else inert(_label(name, value), 400)
                for name, value in rows.select("assumption", "value").rows()
            ]
            return rows.with_columns(words=pl.Series(words))

        menus = {"contrast": {name: name for name in by_contrast}}
        yield Panel(
            "specification",
            "Specification curve",
            "The contrast in every world, from lowest to highest, with 95% intervals that are not corrected. "
            "A world is marked as reversed only if that survives a correction for the number of worlds.",
            menus,
            lambda contrast: _curve(runs, rows_of(contrast)),
            wide=True,
        )
        yield Panel(
            "assumptions",
            "One assumption at a time",
            "The assumption that moves the contrast furthest is at the top. The dotted line is the study as written.",
            menus,
            lambda contrast: _by_assumption(rows_of(contrast)),
            wide=True,
        )

    def findings(self, runs: Runs) -> tuple[list[str], list[Table]]:
        """Return the verdict on each contrast, as sentences and as a table."""
        verdicts = runs.results["verdicts"].head(MOST_ROWS).to_dicts()
        rows = [
            {"Contrast": row["contrast"], **{short: row[key] for key, short in runs.short.items()}}
            | {"Measure": row["measure"], "Verdict": row["verdict"]}
            | {"Agree": "-" if row["share"] is None else f"{row['share']:.0%}"}
            | {"Matters most": row["matters_most"] or "-"}
            for row in verdicts
        ]
        caption = "Each contrast under other plausible assumptions, with the share of worlds that agree with it."
        for keys in dict.fromkeys(filter(None, (row["left_alone"] for row in verdicts))):
            caption += f" Not varied, because a contrast is about them: {keys}."
        tables = [Table.of(rows, caption, name="verdicts", numeric=["Agree"])] if rows else []
        return [row["sentence"] for row in verdicts], tables


def _curve(runs: Runs, rows: pl.DataFrame) -> Figure:
    rows = rows.sort("difference", maintain_order=True).with_row_index("place", 1)
    return compose(
        _estimates(rows, "x", "y"),
        xaxis=axis("worlds, in order of difference", showgrid=False),
        yaxis=_differences(f"difference in {runs.column(rows['measure'][0]).title}"),
        showlegend=True,
        height=400,
    )


def _by_assumption(rows: pl.DataFrame) -> Figure:
    written = rows.filter(assumption=AS_WRITTEN)["difference"].first() or 0
    reach = (pl.col("difference") - written).abs().max().over("assumption")
    rows = rows.filter(pl.col("assumption") != TOGETHER)
    rows = rows.sort(pl.col("assumption") != AS_WRITTEN, -reach, maintain_order=True).with_columns(place="words")
    short = {
        words: inert(_label(name.removeprefix("users.*."), value), 28)
        for words, name, value in rows.select("words", "assumption", "value").rows()
    }
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": GREY, "dash": "dot", "width": 1.5}}
    order = {"type": "category", "categoryarray": rows["words"].to_list(), "autorange": "reversed"}
    return compose(
        _estimates(rows, "y", "x"),
        xaxis=_differences(f"Δ {rows['measure'][0]}"),
        yaxis=axis("assumption", labelalias=short, dtick=1, **order),
        shapes=[line | {"x0": written, "x1": written}],
        showlegend=True,
        height=130 + 22 * rows.height,
    )


def _label(assumption: str, value: str) -> str:
    return f"{assumption} = {value}" if value else assumption


def _differences(title: str) -> dict[str, Any]:
    return axis(title, zeroline=True, zerolinecolor="#222222", rangemode="tozero")


def _estimates(rows: pl.DataFrame, along: str, across: str) -> list[dict[str, Any]]:
    """Return a trace of points and intervals for each kind of world, placed `along` one axis."""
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
        for kind, marker in _MARKERS.items()
        if (own := rows.filter(kind=kind)).height
    ]
