"""How several brokers fared, and what online tests between them found."""

import math
from collections.abc import Iterator

import polars as pl

from metasearch_sim.reporting.charts import Figure, axis, by_row, look, marks
from metasearch_sim.reporting.panel import Panel
from metasearch_sim.reporting.runs import Row, Runs, statistic
from metasearch_sim.reporting.tables import MOST_ROWS, Table
from metasearch_sim.reporting.wording import counted, named, number
from metasearch_sim.study.analysis.online_power import days_needed, online_sizes
from metasearch_sim.study.analysis.statistics import LEVEL


def broker_tables(runs: Runs) -> Iterator[Table]:
    """Yield a table of the brokers, if any arm has several, and one of the online tests, if there are any."""
    records = []
    for row in (row for row in runs.figures if row["cohort"] is None):
        for name in (column.removeprefix("share:") for column in row["measures"] if column.startswith("share:")):
            shares = [statistic(row, f"share:{name}", end) for end in ("start", "end")]
            if None not in shares:
                own = {"arm": row["arm"], "broker": name, "share of users": "{:.1%} -> {:.1%}".format(*shares)}
                ndcg, clicks = (number(statistic(row, f"{measure}:{name}")) for measure in ("ndcg", "clicks"))
                records.append(row["point"] | own | {"nDCG@10": ndcg, "clicks per search": clicks})
    tested = "tests" in runs.results
    if records:
        caption = f"Each broker's share at the first and the last logged step, and its means over {runs.window}."
        caption += "\nThe clicks on an interleaved page are divided between its brokers." * tested
        yield Table.of(records, caption, title="Brokers", name="brokers", numeric=list(records[0])[-3:])
    if tested:
        clear, difference = pl.col("p") < LEVEL, pl.col("difference")
        found = _tests(runs).group_by(*runs.points[0], "arm", "test", "broker", "baseline", maintain_order=True)
        won, lost = (clear & (difference > 0)).sum(), (clear & (difference < 0)).sum()
        rows = found.agg(difference.mean(), won=won, lost=lost, replicates=pl.len()).to_dicts()
        caption = (
            "The difference from the baseline is in clicks per search or, if interleaved, in wins per search.\n"
            f"The broker won or lost a replicate if p < {LEVEL} there, testing by user.\n"
            "The command “power” on these results gives each test's size, with its range."
        )
        records = [row | {"difference": number(row["difference"], "+")} for row in rows]
        numeric = "difference", "won", "lost", "replicates"
        yield Table.of(records, caption, title="Online tests", name="tests", numeric=numeric)


def size_sentences(runs: Runs) -> Iterator[str]:
    """Yield, for each online test, how long it needs and who wins it."""
    for row in online_sizes(runs.results, 0.8).to_dicts() if "tests" in runs.results else ():
        if row["arm"] not in runs.arms:
            continue
        point, broker = runs.in_words({key: row[key] for key in runs.points[0]}), named(row["broker"])
        test = f"In {named(row['arm'])}{f' at {point}' * bool(point)}, a test of {broker}"
        if row["searches"] is None:
            yield f"{test} cannot be sized: {row['note'] or 'it needs more users than the pilot had'}."
        else:
            yield (
                f"{test} needs {row['searches']:,} searches, or {row['days']:.2g} days, to find its winner 80% of the "
                f"time. That is the median of {counted(row['pilot'], 'replicate')}, of which {broker} won {row['won']} "
                f"and {named(row['baseline'])} {row['decided'] - row['won']}. "
                f"The winner had the better nDCG in {round(row['agreement'] * row['decided'])}."
            )


def size_panels(runs: Runs) -> Iterator[Panel]:
    """Yield the days that each online test needs, if any replicate tells."""
    points: list[Row] = [
        {"x": days, "y": _name(runs, run), "words": f"replicate {run['replicate']}", "winner": _winner(run)}
        for run in (_tests(runs).to_dicts() if "tests" in runs.results else ())
        if math.isfinite(days := days_needed(run))
    ]

    def draw() -> Figure:
        rows = list(dict.fromkeys(point["y"] for point in points))[:MOST_ROWS]
        traces = [
            marks(f"{name} won", look(n)["marker"], [p for p in points if p["winner"] == name and p["y"] in rows])
            for n, name in enumerate(sorted({point["winner"] for point in points}))
        ]
        return by_row(traces, axis("days needed", rangemode="tozero"), "test", rows, 36)

    if points:
        caption = "The days to find the winner 80% of the time, at this traffic. Each mark is a replicate, which is "
        caption += "another world. One that found no winner, or was too small to give a size, has no mark."
        yield Panel("tests", "How long each test must run", caption, {}, draw, wide=True)


def _tests(runs: Runs) -> pl.DataFrame:
    return runs.results.finished_runs()["tests"].filter(pl.col("arm").is_in(runs.arms))


def _name(runs: Runs, run: Row) -> str:
    point = runs.in_words({key: run[key] for key in runs.points[0]})
    return f"{run['arm']}: {run['broker']} vs {run['baseline']}" + f", {point}" * bool(point)


def _winner(run: Row) -> str:
    return run["broker" if run["difference"] > 0 else "baseline"]
