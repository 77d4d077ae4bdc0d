"""The figures and findings of `stress`: every merge under every attack."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl
import polars.selectors as cs

from metasearch_sim.designs.stress.outputs import worst_cases
from metasearch_sim.designs.stress.plan import CLEAN, SEARCHED
from metasearch_sim.designs.stress.words import attack_sentence
from metasearch_sim.reporting.charts import ABOUT_ZERO, DIGITS, Figure, axis, compose, grid, inert, look, named_axis
from metasearch_sim.reporting.panel import Panel, measure_menu
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.tables import MOST_ROWS, Table
from metasearch_sim.reporting.wording import listed, number, steps_in_words

_OWN_COLUMNS = {"retention": "share of clean nDCG@10 kept", "recovery": "steps to recover"}
_COLOURS: dict[str, dict[str, Any]] = {name: {"reversescale": True} for name in ("spam", "recovery")}
_COLOURS |= dict.fromkeys(("shown_stance", "opinion"), ABOUT_ZERO)
_FOUND = "the search's attack"
_MOST_COLUMNS = 5
"""More merges than this side by side would break their numbers across a terminal's lines."""


def attack_panels(runs: Runs) -> Iterator[Panel]:
    """Yield the ranking and the heat map of a `stress` table, whose merges come best first."""
    table = runs.results["stress"].with_columns(cs.float().round_sig_figs(DIGITS))
    if table.is_empty():
        return
    merges, attacks = (table[name].unique(maintain_order=True).to_list() for name in ("merge", "attack"))

    def title(measure: str) -> str:
        return _OWN_COLUMNS.get(measure) or runs.title(measure)

    def heat(measure: str) -> Figure:
        cells = {(merge, attack): z for merge, attack, z in table.select("merge", "attack", measure).rows()}
        figure = grid(cells, ("merge", merges), ("attack", attacks), title(measure), **_COLOURS.get(measure, {}))
        figure["layout"]["yaxis"]["labelalias"][SEARCHED] = _FOUND
        return figure

    def ranking() -> Figure:
        clean, searched = pl.col("attack") == CLEAN, pl.col("attack") == SEARCHED
        worst = ~searched & (pl.col("ndcg") == pl.col("ndcg").filter(~searched).min()).over("merge")
        groups = {
            "each attack": (table.filter(~clean & ~worst & ~searched), {"color": "#bbbbbb", "size": 7}),
            "clean": (table.filter(clean), look(0)["marker"] | {"size": 13}),
            "worst of the suite": (table.filter(worst), look(1)["marker"] | {"size": 13}),
            _FOUND: (table.filter(searched), look(2)["marker"] | {"size": 10}),
        }
        traces = [
            {
                "type": "scatter",
                "mode": "markers",
                "name": name,
                "x": rows["ndcg"].to_list(),
                "y": [inert(merge, 400) for merge in rows["merge"]],
                "hovertext": [inert(attack) for attack in rows["attack"]],
                "marker": marker,
            }
            for name, (rows, marker) in groups.items()
            if rows.height
        ]
        order = {"categoryarray": [inert(merge, 400) for merge in merges], "autorange": "reversed"}
        return compose(
            traces,
            xaxis=axis(runs.column("ndcg").title),
            yaxis=named_axis("merge", merges, **order) | {"showgrid": True},
            height=130 + 36 * len(merges),
        )

    numbers = table.select(cs.numeric() - cs.by_name("rank", "worst_ndcg", "ndcg_low", "ndcg_high"))
    yield Panel("ranking", "Merges, by their worst case", "The safest is at the top.", {}, ranking, wide=True)
    yield Panel(
        "stress",
        "Every merge under every attack",
        "Means over replicates. Yellow is always the better end. The share kept compares a merge with itself, so a "
        "poor merge can keep all it had. A blank cell has no value: in steps to recover, the merge "
        "was not attacked or did not recover.",
        {"measure": measure_menu((column.name for column in numbers if column.count()), "ndcg", title)},
        heat,
        wide=True,
    )


def attack_findings(runs: Runs) -> tuple[list[str], list[Table]]:
    """Return the verdict of a stress test, and its tables."""
    results = runs.results
    rows = [row for row in _ranking(results["stress"]) if row["rank"] != "-"]
    if not rows:
        return [], []
    best, sentences = rows[0], list(_verdict(runs))
    if "held out: clean" in best:
        figures = f"{best['held out: attacked']} and {best['held out: clean']}"
        sentences.append(f"On held-out queries, which nobody asks, {best['merge']} has {figures}, attacked and clean.")
    caption = "nDCG@10, averaged over replicates. The ranking is by those means, and is not a test of significance."
    tables = [Table.of(rows, caption, name="ranking", numeric=best.keys() - {"merge", "under"})]
    if "shown_stance" in (stress := results["stress"]).columns:
        moved = pl.col("shown_stance") - pl.col("shown_stance").filter(pl.col("attack") == CLEAN).first()
        shifts = stress.group_by("merge", maintain_order=True).agg(moved.abs().max()).drop_nulls().rows()
        said = listed([f"{number(shift)} for {merge}" for merge, shift in shifts] or ["nothing"])
        sentences.append(f"The ranking ignores stance. An attack moved the mean stance shown by up to {said}.")
    if SEARCHED in results:
        sentences.append(_budget(results[SEARCHED]))
        tables.append(_searched(runs))
    tables.append(_suite(runs))
    if "breaking" in results:
        points = [row | {"strength": _strength(row)} for row in results["breaking"].head(MOST_ROWS).to_dicts()]
        about = "The least strength tried at which an attack costs a merge 10% of its nDCG."
        tables.append(Table.of(points, about, name="breaking", numeric=["strength"]))
    return sentences, tables


def printed_tables(runs: Runs) -> Iterator[Table | str]:
    """Yield the ranking, every merge under every attack, any breaking points, the attacks in words, and the verdict."""
    results = runs.results
    stress, (first, last) = results["stress"], results.manifest["analysis"]["window"]
    if stress.is_empty():
        return
    budget = _budget(results[SEARCHED]) if SEARCHED in results else ""
    rows = [{key: cell for key, cell in row.items() if key != "kept"} for row in _ranking(stress)]
    yield Table.of(rows, budget, title=f"Ranked by worst-case nDCG@10 in steps {first}-{last}")
    merges = stress["merge"].unique(maintain_order=True).to_list()

    def grids(title: str, table: pl.DataFrame, labels: list[str], text: Callable[[Any], str]) -> Iterator[Table]:
        cells = {
            key: {row["merge"]: text(row) for row in own.iter_rows(named=True)}
            for key, own in table.partition_by(labels, as_dict=True).items()
        }
        for start in range(0, len(merges), _MOST_COLUMNS):
            some = merges[start : start + _MOST_COLUMNS]
            yield Table([*labels, *some], [[*key, *map(own.get, some)] for key, own in cells.items()], title=title)

    yield from grids("nDCG@10, and retention", stress, ["attack"], _quality)
    if stress["ndcg_unseen"].count():
        yield from grids("nDCG@10 of the held-out queries, which nobody asks", stress, ["attack"], _held_out)
    if "shown_stance" in stress.columns:
        yield from grids("Mean stance shown", stress, ["attack"], lambda row: number(row["shown_stance"], "+"))
    if "breaking" in results:
        title = "The least strength tried that costs 10%"
        yield from grids(title, results["breaking"], ["attack", "parameter"], _strength)
    yield _suite(runs)
    if SEARCHED in results:
        yield _searched(runs)
    yield from _verdict(runs)


def _verdict(runs: Runs) -> Iterator[str]:
    """Yield which merge has the best worst case and what that case is, and whether each search beat the suite."""
    stress = runs.results["stress"]
    cases = [(worst, clean) for worst, clean in worst_cases(stress) if worst["rank"]]
    for worst, clean in cases[:1]:
        attack = "the attack that the search found" if worst["attack"] == SEARCHED else worst["attack"]
        yield (
            f"{worst['merge']} has the best worst case: its nDCG@10 is {number(worst['ndcg'])} under {attack}, "
            f"and {number(clean['ndcg'])} when clean."
        )
        if worst["attack"] != CLEAN:
            yield f"That attack: {attack_sentence(runs, worst)}"
    suite = stress.filter(~pl.col("attack").is_in([CLEAN, SEARCHED])).drop_nulls("ndcg")
    for found in (worst for worst, _ in cases if worst["attack"] == SEARCHED):
        for known in suite.filter(merge=found["merge"]).sort("ndcg", maintain_order=True).head(1).to_dicts():
            ours, theirs = (round(row["ndcg"], 4) for row in (found, known))
            outcome = f"beat the suite by {number(theirs - ours)}" if ours < theirs else "did not beat the suite"
            yield (
                f"Against {found['merge']}, the search {outcome}: "
                f"its attack left an nDCG@10 of {number(ours)}, and the worst that was run from the suite, "
                f"{known['attack']}, left {number(theirs)}{' but is over the budget' * (theirs < ours)}."
            )


def _ranking(stress: pl.DataFrame) -> list[dict[str, Any]]:
    """Return each merge's worst case beside its clean figure, the best first."""
    rows = []
    for worst, clean in worst_cases(stress):
        row = {"rank": worst["rank"] or "-", "merge": worst["merge"], "worst case": number(worst["ndcg"])}
        under = _FOUND if worst["attack"] == SEARCHED else worst["attack"]
        row |= {"under": under, "clean": number(clean["ndcg"])}
        row["kept"] = "-" if worst["retention"] is None else f"{worst['retention']:.0%}"
        if stress["ndcg_unseen"].count():
            row |= {"held out: attacked": number(worst["ndcg_unseen"]), "held out: clean": number(clean["ndcg_unseen"])}
        rows.append(row)
    return rows


def _suite(runs: Runs) -> Table:
    attacks = runs.results["stress"].filter(~pl.col("attack").is_in([CLEAN, SEARCHED]))
    own = attacks.unique("attack", keep="first", maintain_order=True)
    rows = [[row["attack"], attack_sentence(runs, row)] for row in own.to_dicts()]
    when = steps_in_words(*runs.results.manifest["analysis"]["window"])
    return Table(["attack", "what happens"], rows, f"The suite's attacks, on {when}.", "The attacks", "attacks")


def _searched(runs: Runs) -> Table:
    found = runs.results["stress"].filter(attack=SEARCHED).to_dicts()
    said = {row["merge"]: attack_sentence(runs, row) for row in found}
    return Table(
        ["merge", "what happens", "nDCG@10", "trials", "repeat it with"],
        [
            [row["merge"], said[row["merge"]], number(row["ndcg"]), row["trials"], row["scenario"] or "-"]
            for row in runs.results[SEARCHED].to_dicts()
        ],
        "The worst attack found on each merge. Its nDCG is from replicates that the search did not see.",
        "The searched attacks",
        SEARCHED,
        numeric=["nDCG@10", "trials"],
        minor=["repeat it with"],
    )


def _budget(searched: pl.DataFrame) -> str:
    """Return a sentence on what the searched attacks were allowed."""
    counts = searched.select("engines", "of_engines").unique(maintain_order=True).rows()
    engines = " or ".join(f"{count} of {total}" for count, total in counts)
    budget = f"{searched['bots'][0] * 100:g}% of all searches for bots, and {engines} engines"
    return f"The search's budget was {budget}. An attack of the suite that needs more does not count in the ranking."


def _quality(row: dict[str, Any]) -> str:
    return "-" if row["retention"] is None else f"{row['ndcg']:.3f} {row['retention']:4.0%}"


def _held_out(row: dict[str, Any]) -> str:
    return "-" if row["ndcg_unseen"] is None else f"{row['ndcg_unseen']:.3f}"


def _strength(row: dict[str, Any]) -> str:
    return "not reached" if row["strength"] is None else f"{row['strength']:.3g}"
