"""The few tables that end a run in the terminal."""

import json
from collections.abc import Iterable
from typing import Any

from rich.console import Console

from metasearch_sim.reporting.cautions import cautions
from metasearch_sim.reporting.design import presenter
from metasearch_sim.reporting.replies import describe
from metasearch_sim.reporting.runs import Runs, in_words
from metasearch_sim.reporting.tables import Table
from metasearch_sim.reporting.wording import number, printable
from metasearch_sim.results.folder import Results

_MOST_ROWS = 24
_FAVOURITES = 3
_WIDTH_IN_A_FILE = 160


def print_summary(results: Results) -> None:
    """Print the contrasts, and either the design's own findings or else quality and each cohort's favourites."""
    summary, console = results.summary, _console()
    runs, swept = summary["runs"], list(results.manifest["sweep"])
    failed = f", {runs['failed']} failed" if runs["failed"] else ""
    failed += f", {runs['left_out']} left out" if "left_out" in runs else ""
    state = "" if summary["finished"] else "UNFINISHED: "
    console.print(f"{printable(summary['name'])}: {state}{runs['finished']} of {runs['planned']} runs done{failed}")
    study, design = Runs(results), presenter(results)
    if findings := list(design.printed(study)):
        print_tables([] if design.question else [_contrasts(summary, swept)])
        for each in findings:
            if isinstance(each, Table):
                print_tables([each])
            else:
                console.print(f"\n{printable(each)}", soft_wrap=not console.is_terminal)
    else:
        arms = list(results.manifest["scenario"].values())
        has_tastes, featured = study.has_tastes, study.featured
        preferences = [row for row in summary["preferences"] if has_tastes and row["arm"] == featured]
        sparse = any(arm["log"]["every"] > 1 for arm in arms)
        quality = _quality(summary, swept, has_tastes, sparse, results.manifest["analysis"]["window"] is not None)
        print_tables([quality, _preferences(preferences), _contrasts(summary, swept)])
    for line in (*describe(results), *cautions(results)):
        console.print(printable(line))


def print_tables(tables: Iterable[Table]) -> None:
    """Print the first rows of each table that has any, folded to fit the terminal."""
    console = _console()
    for table in (table for table in tables if table.rows):
        more = len(table.rows) - _MOST_ROWS
        console.print(f"\n{printable(table.title)}", style="bold")
        console.out(Table(table.header, table.rows[:_MOST_ROWS]).text(console.width))
        if more > 0:
            console.print(f"... and {more} more in the results folder")
        for line in table.caption.splitlines():
            console.print(printable(line))


def _console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_FILE
    return console


def _quality(summary: dict[str, Any], swept: list[str], has_tastes: bool, sparse: bool, windowed: bool) -> Table:
    """Show each arm at the start and the end and, if the scenario chooses a window, its mean there."""
    overall = [row for row in summary["figures"] if row["cohort"] is None]
    wanted = dict.fromkeys(("ndcg", "profile_error" if has_tastes else "ndcg_unseen", summary["measure"]))
    names = [name for name in wanted if any(name in row["measures"] for row in overall)]
    rows = []
    for row in overall:
        ends = [[row["measures"].get(name, {}).get(end) for end in ("start", "end")] for name in names]
        changes = [f"{number(start)} -> {number(end)}" for start, end in ends]
        mean = number(row["measures"].get(summary["measure"], {}).get("mean"))
        within = [f"{mean} (steps {row['window'][0]}-{row['window'][1]})"] * windowed
        rows.append([*row["point"].values(), row["arm"], row["replicates"], *changes, *within])
    names += [f"mean {summary['measure']}"] * windowed
    title = f"From the first {'logged ' * sparse}step to the last"
    return Table([*swept, "arm", "replicates", *names], rows, title=title)


def _preferences(shown: list[dict[str, Any]]) -> Table:
    rows = []
    for row in shown:
        learned, true = (
            [f"{share:4.0%} {name}" for name, share in row[key].items()] + [""] * _FAVOURITES
            for key in ("learned", "true")
        )
        rows += [
            ["" if place else row["cohort"], learned[place], true[place]]
            for place in range(_FAVOURITES)
            if learned[place] or true[place]
        ]
    setting = {key: row[key] for row in shown[:1] for key in ("arm", "replicate") if key in row}
    setting |= shown[0]["point"] if shown else {}
    title = f"Favourite categories ({', '.join(f'{key} {value}' for key, value in setting.items())})"
    return Table(["cohort", "found to like", "truly likes"], rows, title=title)


def _contrasts(summary: dict[str, Any], swept: list[str]) -> Table:
    contrasts = summary["contrasts"]
    subjects = list(map(_subject, contrasts))
    margins = any(row.get("margin") for row in contrasts)
    alike = len(set(subjects)) == 1
    rows = []
    for row, subject in zip(contrasts, subjects, strict=True):
        limits = "none" if row["p"] is None else f"{number(row['low'], '+')} to {number(row['high'], '+')}"
        p = "-" if row["p"] is None else f"{row['p_holm']:.2g}{' *' if row['significant'] else ''}"
        what = [row["contrast"]] if alike else [row["contrast"], subject]
        rows.append([*(row[key] for key in swept), *what, number(row["difference"], "+"), limits, p])
        if margins:
            shown = "yes" if row["equivalent"] else "not shown"
            rows[-1].append(f"{shown} ({row['margin']:g})" if row["margin"] else "")
    header = [*swept, "contrast", *([] if alike else ["measure"]), "difference", "95% interval", "p (Holm)"]
    header += ["within margin"] * margins
    kinds = _distinct(row["over"] for row in contrasts)
    on_topics = _distinct(row["measure"] for row in contrasts if row["over"] not in (None, "replicates"))
    over = kinds[0] if len(kinds) == 1 else f"replicates, and for {', '.join(on_topics)} over topics too"
    footer = [f"Intervals are over {over}."] if kinds else []
    footer += [f"Note: {note}." for note in _distinct(row["note"] for row in contrasts)]
    return Table(header, rows, "\n".join(footer), f"Paired differences{f' in {subjects[0]}' if alike else ''}")


def _subject(row: dict[str, Any]) -> str:
    subject = f"{row['measure']}, steps {row['first_step']}-{row['last_step']}"
    if row.get("versus_first_step"):
        subject += f" minus {row['versus_first_step']}-{row['versus_last_step']}"
    if row.get("versus_point"):
        subject += f", minus that at {in_words(json.loads(row['versus_point']))}"
    return subject


def _distinct(texts: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))
