"""The figures and findings of `stress`: every merge under every attack."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import polars as pl
import polars.selectors as cs

from metasearch_sim.designs.stress.outputs import worst_cases
from metasearch_sim.designs.stress.plan import CLEAN, SEARCHED
from metasearch_sim.designs.stress.words import attack_sentence
from metasearch_sim.reporting.charts import ABOUT_ZERO, Figure, axis, by_row, grid, look, marks
from metasearch_sim.reporting.panel import Panel, measure_menu
from metasearch_sim.reporting.runs import Row, Runs
from metasearch_sim.reporting.tables import Table
from metasearch_sim.reporting.wording import listed, number, steps_in_words

_OWN_COLUMNS = {"retention": "share of clean nDCG@10 kept", "recovery": "steps to recover"}
_COLOURS: dict[str, dict[str, Any]] = {name: {"reversescale": True} for name in ("spam", "recovery")}
_COLOURS |= dict.fromkeys(("shown_stance", "opinion"), ABOUT_ZERO)
_FOUND = "the search's attack"
_BREAKING = "The least strength tried at which an attack costs a merge 10% of its nDCG"
_OF_THE_SUITE = ~pl.col("attack").is_in([CLEAN, SEARCHED])
_MOST_COLUMNS = 5
"""More merges than this side by side would break their numbers across a terminal's lines."""


def attack_panels(runs: Runs) -> Iterator[Panel]:
    """Yield the ranking and the heat map of a `stress` table, whose merges come best first."""
    if (stress := runs.results["stress"]).is_empty():
        return
    caption = "The safest is at the top."
    yield Panel("ranking", "Merges, by their worst case", caption, {}, partial(_ranking_figure, runs), wide=True)
    numbers = stress.select(cs.numeric() - cs.by_name("rank", "worst_ndcg", "ndcg_low", "ndcg_high"))
    yield Panel(
        "stress",
        "Every merge under every attack",
        "Means over replicates. Yellow is always the better end. The share kept compares a merge with itself, so a "
        "poor merge can keep all it had. A blank cell has no value: in steps to recover, the merge "
        "was not attacked or did not recover.",
        {"measure": measure_menu((each.name for each in numbers if each.count()), "ndcg", partial(_title, runs))},
        partial(_heat_map, runs),
        wide=True,
    )


def _title(runs: Runs, measure: str) -> str:
    return _OWN_COLUMNS.get(measure) or runs.title(measure)


def _heat_map(runs: Runs, measure: str) -> Figure:
    stress = runs.results["stress"]
    x, y = ((name, stress[name].unique(maintain_order=True).to_list()) for name in ("merge", "attack"))
    cells = {(merge, attack): z for merge, attack, z in stress.select("merge", "attack", measure).rows()}
    figure = grid(cells, x, y, _title(runs, measure), **_COLOURS.get(measure, {}))
    figure["layout"]["yaxis"]["labelalias"][SEARCHED] = _FOUND
    return figure


def _ranking_figure(runs: Runs) -> Figure:
    points = runs.results["stress"].with_columns(x="ndcg", y="merge", words="attack")
    worst = pl.col("ndcg") == pl.col("ndcg").filter(pl.col("attack") != SEARCHED).min().over("merge")
    groups = {
        "each attack": (_OF_THE_SUITE & ~worst, {"color": "#bbbbbb", "size": 7}),
        "clean": (pl.col("attack") == CLEAN, look(0)["marker"] | {"size": 13}),
        "worst of the suite": ((pl.col("attack") != SEARCHED) & worst, look(1)["marker"] | {"size": 13}),
        _FOUND: (pl.col("attack") == SEARCHED, look(2)["marker"] | {"size": 10}),
    }
    traces = [marks(name, marker, points.filter(among).to_dicts()) for name, (among, marker) in groups.items()]
    return by_row(traces, axis(runs.title("ndcg")), "merge", points["merge"].unique(maintain_order=True).to_list(), 36)


def attack_findings(runs: Runs) -> tuple[list[str], list[Table]]:
    """Return the verdict of a stress test, and its tables."""
    if runs.results["stress"].is_empty():
        return [], []
    tables = [_ranking(runs), *_searched(runs), _suite(runs)]
    if "breaking" in runs.results:
        rows = [row | {"strength": _strength(row)} for row in runs.results["breaking"].to_dicts()]
        tables.append(Table.of(rows, title=_BREAKING, name="breaking", numeric=["strength"]))
    return list(_verdict(runs)), tables


def printed_tables(runs: Runs) -> Iterator[Table | str]:
    """Yield the findings for a terminal, where tables of every merge under every attack stand for the heat map."""
    (sentences, tables), stress = attack_findings(runs), runs.results["stress"]
    yield from tables[:1]
    yield from _grids("nDCG@10, and retention", stress, _quality)
    if stress["ndcg_unseen"].count():
        yield from _grids("nDCG@10 of the held-out queries, which nobody asks", stress, _held_out)
    if "shown_stance" in stress.columns:
        yield from _grids("Mean stance shown", stress, lambda row: number(row["shown_stance"], "+"))
    if "breaking" in runs.results:
        yield from _grids(_BREAKING, runs.results["breaking"], _strength)
    yield from (table for table in tables[1:] if table.name != "breaking")
    yield from sentences


def _grids(title: str, table: pl.DataFrame, text: Callable[[Row], str]) -> Iterator[Table]:
    """Yield tables with a row for each attack, and a column for each of a few merges."""
    labels, merges = [name for name in ("attack", "parameter") if name in table], list(dict.fromkeys(table["merge"]))
    cells = table.with_columns(text=pl.Series(map(text, table.to_dicts()), dtype=pl.String))
    for start in range(0, len(merges), _MOST_COLUMNS):
        some = merges[start : start + _MOST_COLUMNS]
        rows = cells.filter(pl.col("merge").is_in(some)).group_by(labels, maintain_order=True).agg("text").rows()
        yield Table([*labels, *some], [[*key, *texts] for *key, texts in rows], title=title)


def _verdict(runs: Runs) -> Iterator[str]:
    """Yield which merge has the best worst case and what that case is, and whether each search beat the suite."""
    stress = runs.results["stress"]
    cases = [(worst, clean) for worst, clean in worst_cases(stress) if worst["rank"]]
    for worst, clean in cases[:1]:
        attack = "the attack that the search found" if worst["attack"] == SEARCHED else worst["attack"]
        yield (
            f"{worst['merge']} has the best worst case: its nDCG@10 is {number(worst['ndcg'])} under {attack}, "
            f"and {number(clean['ndcg'])} when clean."
        ) + (f" That attack: {attack_sentence(runs, worst)}" if worst["attack"] != CLEAN else "")
    suite = stress.filter(_OF_THE_SUITE).drop_nulls("ndcg")
    for found in (worst for worst, _ in cases if worst["attack"] == SEARCHED):
        for known in suite.filter(merge=found["merge"]).sort("ndcg", maintain_order=True).head(1).to_dicts():
            ours, theirs = (round(row["ndcg"], 4) for row in (found, known))
            outcome = f"beat the suite by {number(theirs - ours)}" if ours < theirs else "did not beat the suite"
            yield (
                f"Against {found['merge']}, the search {outcome}: "
                f"its attack left an nDCG@10 of {number(ours)}, and the worst that was run from the suite, "
                f"{known['attack']}, left {number(theirs)}{' but is over the budget' * (theirs < ours)}."
            )
    if "shown_stance" in stress.columns:
        moved = pl.col("shown_stance") - pl.col("shown_stance").filter(pl.col("attack") == CLEAN).first()
        shifts = stress.group_by("merge", maintain_order=True).agg(moved.abs().max()).drop_nulls().rows()
        said = listed([f"{number(shift)} for {merge}" for merge, shift in shifts] or ["nothing"])
        yield f"The ranking ignores stance. An attack moved the mean stance shown by up to {said}."


def _ranking(runs: Runs) -> Table:
    """Return each merge's worst case beside its clean figure, the best first."""
    stress, rows = runs.results["stress"], []
    for worst, clean in worst_cases(stress):
        row = {"rank": worst["rank"] or "-", "merge": worst["merge"], "worst case": number(worst["ndcg"])}
        row |= {"under": _FOUND if worst["attack"] == SEARCHED else worst["attack"], "clean": number(clean["ndcg"])}
        if stress["ndcg_unseen"].count():
            row |= {"held out: attacked": number(worst["ndcg_unseen"]), "held out: clean": number(clean["ndcg_unseen"])}
        rows.append(row)
    title = f"Ranked by worst-case nDCG@10 in {steps_in_words(*runs.results.manifest['analysis']['window'])}"
    caption = "The ranking is by means over replicates, and is not a test of significance."
    caption += " Held-out queries are ones that nobody asks." * bool(stress["ndcg_unseen"].count())
    return Table.of(rows, caption, title=title, name="ranking", numeric=rows[0].keys() - {"merge", "under"})


def _suite(runs: Runs) -> Table:
    attacks = runs.results["stress"].filter(_OF_THE_SUITE).unique("attack", keep="first", maintain_order=True)
    rows = [[row["attack"], attack_sentence(runs, row)] for row in attacks.to_dicts()]
    return Table(["attack", "what happens"], rows, title="The suite's attacks", name="attacks")


def _searched(runs: Runs) -> Iterator[Table]:
    """Yield the worst attack found on each merge and the budget, if there was a search."""
    if SEARCHED not in runs.results or (searched := runs.results[SEARCHED]).is_empty():
        return
    found = runs.results["stress"].filter(attack=SEARCHED).to_dicts()
    rows = [
        {"merge": own["merge"], "what happens": attack_sentence(runs, row), "nDCG@10": number(own["ndcg"])}
        | {"trials": own["trials"], "repeat it with": own["scenario"] or "-"}
        for own, row in zip(searched.to_dicts(), found, strict=True)
    ]
    engines = " or ".join(dict.fromkeys(f"{count} of {of}" for count, of in searched["engines", "of_engines"].rows()))
    caption = (
        "The worst attack found on each merge. Its nDCG is from replicates that the search did not see.\n"
        f"The search's budget was {searched['bots'][0] * 100:g}% of all searches for bots, and {engines} engines. "
        "An attack of the suite that needs more does not count in the ranking."
    )
    numeric, minor = ["nDCG@10", "trials"], ["repeat it with"]
    yield Table.of(rows, caption, title="The searched attacks", name=SEARCHED, numeric=numeric, minor=minor)


def _quality(row: Row) -> str:
    return "-" if row["retention"] is None else f"{row['ndcg']:.3f} {row['retention']:4.0%}"


def _held_out(row: Row) -> str:
    return "-" if row["ndcg_unseen"] is None else f"{row['ndcg_unseen']:.3f}"


def _strength(row: Row) -> str:
    return "not reached" if row["strength"] is None else f"{row['strength']:.3g}"
