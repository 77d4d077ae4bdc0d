"""The page that sets real against simulated behaviour."""

from functools import partial
from pathlib import Path

import polars as pl

from metasearch_sim.formats.files import read_start
from metasearch_sim.offline.fitting.result import Fit
from metasearch_sim.reporting.charts import Figure, axis, compose, look
from metasearch_sim.reporting.findings import Findings
from metasearch_sim.reporting.page import write_page
from metasearch_sim.reporting.panel import Panel
from metasearch_sim.reporting.tables import Table

_TITLE = "Habits fitted to"
_FIGURES = {
    "similarity": (
        "Coming back to a category",
        "active days apart",
        "similarity",
        "How often two of a person's days have the same category: 0 is as often as strangers', and 1 is always. "
        "Passing topics and refinding make it fall, and loyalty sets the level after that.",
    ),
    "variety": ("Variety", "categories in a history", "share of people", "How many categories each person visits."),
    "activity": ("Activity", "percentile of people", "active days", "On how many days each person was seen."),
    "rank": ("Clicks by rank", "place on the page", "share clicked", "How often each place is clicked."),
    "clicks": ("Clicks in a search", "clicks", "share of searches", "The last point is for five clicks or more."),
    "first click": ("The highest click", "place on the page", "share of searches", "Where a page's top click is."),
    "gain": ("Clicks by relevance", "gain", "share clicked", "Gain is the grade, scaled to run from 0 to 1."),
    "dwell": ("Dwell", "percentile", "seconds", "Time spent after a click, for the clicks that dwell was fitted to."),
    "again": (
        "Searching again",
        "search of the session",
        "share who search again",
        "Simulated users are given the real clicks that this habit was fitted to.",
    ),
}
"""For each statistic: its figure's title, the titles of its axes, and its caption."""


def beside(habits: Path) -> Path:
    """Return where the page of a habits file goes."""
    return habits.with_suffix(".html") if habits.suffix.lower() != ".html" else Path(f"{habits}.html")


def is_ours(path: Path) -> bool:
    """Return whether a file is a page that `fit` wrote."""
    return f"<title>{_TITLE}".encode() in read_start(path)


def write_fit_page(fit: Fit, path: Path) -> None:
    """Write the findings, the figures and every fitted number as one HTML file that works offline."""
    panels = [
        Panel(name.replace(" ", "-"), title, caption, {}, partial(_figure, rows, x, y))
        for name, (title, x, y, caption) in _FIGURES.items()
        if len(rows := fit.behaviour.filter(statistic=name))
    ]
    scores = [
        {"model": model.upper(), "log-likelihood": f"{likelihood:.4f}", "perplexity": f"{perplexity:.4f}"}
        for model, likelihood, perplexity, *_ in fit.scores.rows()
    ]
    numbers = [
        {"habit": f"{key} {at}", "value": f"{value:.3f}", "95% interval": f"{low:.3f} to {high:.3f}"}
        for key, at, value, low, high in fit.estimates.sort(
            pl.col("at").str.starts_with("rank"), maintain_order=True
        ).rows()
    ]
    held_out = "Scores on held-out pages. A log-likelihood nearer 0 is better, and so is a perplexity nearer 1."
    assumed = "The intervals assume that our model of users is right."
    tables = [
        fit.replay_table(),
        Table.of(scores, held_out, name="scores", numeric=["log-likelihood", "perplexity"]),
        Table.of(numbers, assumed, name="habits", numeric=["value", "95% interval"]),
    ]
    gaps = [f"The log could not tell {gap}" for gap in fit.gaps()]
    question = "Do simulated users behave as the people in this log do?"
    said = [*fit.sentences(), *fit.notes, *gaps]
    found = Findings(question, "", [], said, [table for table in tables if table and table.rows])
    write_page(path, f"{_TITLE} {fit.name}", found, panels, "The habits are in the TOML file beside this one.")


def _figure(rows: pl.DataFrame, x: str, y: str) -> Figure:
    at = rows["at"].to_list()
    traces = [
        {"type": "scatter", "mode": "lines+markers", "name": name, "x": at, "y": rows[name].round(4).to_list()}
        | look(number)
        for number, name in enumerate(("real", "simulated"))
    ]
    return compose(
        traces,
        xaxis=axis(x, tickvals=at[:: 1 + len(at) // 13]),
        yaxis=axis(y, rangemode="tozero"),
        hovermode="x unified",
    )
