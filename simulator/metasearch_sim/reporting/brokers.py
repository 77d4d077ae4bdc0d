"""How several brokers fared, and what online tests between them found."""

from collections.abc import Iterator

import polars as pl

from metasearch_sim.reporting.runs import Runs, statistic
from metasearch_sim.reporting.tables import Table
from metasearch_sim.reporting.wording import named, number
from metasearch_sim.study.analysis.online_power import online_sizes
from metasearch_sim.study.analysis.statistics import LEVEL


def broker_tables(runs: Runs) -> Iterator[Table]:
    """Yield a table of the brokers, if any arm has several, and one of the online tests, if there are any."""
    records = []
    for row in (row for row in runs.figures if row["cohort"] is None):
        for name in (column.removeprefix("share:") for column in row["measures"] if column.startswith("share:")):
            shares = [statistic(row, f"share:{name}", end) for end in ("start", "end")]
            if None not in shares:
                own = {"arm": row["arm"], "broker": name, "share of users": "{:.1%} -> {:.1%}".format(*shares)}
                means = {"nDCG@10": "ndcg", "clicks per search": "clicks"}
                records.append(
                    row["point"] | own | {k: number(statistic(row, f"{v}:{name}")) for k, v in means.items()}
                )
    if records:
        caption = f"Each broker's share at the first and the last logged step, and its means over {runs.window}."
        yield Table.of(records, caption, title="Brokers", name="brokers", numeric=list(records[0])[-3:])
    if "tests" in runs.results:
        clear, difference = pl.col("p") < LEVEL, pl.col("difference")
        tests = runs.results.finished_runs()["tests"].filter(pl.col("arm").is_in(runs.arms))
        found = tests.group_by(*runs.points[0], "arm", "test", "broker", "baseline", maintain_order=True).agg(
            difference.mean(), won=(clear & (difference > 0)).sum(), lost=(clear & (difference < 0)).sum(), of=pl.len()
        )
        records = [row | {"difference": number(row["difference"], "+")} for row in found.iter_rows(named=True)]
        caption = (
            "The difference from the baseline is in clicks per search or, if interleaved, in wins per search.\n"
            f"Then come the replicates in which the broker won or lost at p < {LEVEL}, testing by user.\n"
            "The command “power” on these results gives each test's size, with its range."
        )
        yield Table.of(
            records, caption, title="Online tests", name="tests", numeric=("difference", "won", "lost", "of")
        )


def size_sentences(runs: Runs) -> Iterator[str]:
    """Yield a sentence on how long each online test needs."""
    for row in online_sizes(runs.results, 0.8).to_dicts() if "tests" in runs.results else ():
        point = runs.in_words({key: row[key] for key in runs.points[0]})
        test = f"In {named(row['arm'])}{f' at {point}' * bool(point)}, a test of {named(row['broker'])}"
        if row["searches"] is None:
            yield f"{test} cannot be sized: {row['note'] or 'it needs more users than the pilot had'}."
        else:
            yield (
                f"{test} needs {row['searches']:,} searches, or {row['days']:.2g} days, in the median replicate, "
                "to find its winner 80% of the time."
            )
