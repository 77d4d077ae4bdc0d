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
    gaps = [f"The log could not tell {gap}" for gap in fit.gaps()]
    question = "Do simulated users behave as the people in this log do?"
    said = [*fit.sentences(), *fit.notes, *gaps]
    found = Findings(question, "", [], said, fit.tables(), leading=1)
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
