"""The few tables that end a run in the terminal."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest

from rich.console import Console

from metasearch_sim.reporting.arms import arms_in_words
from metasearch_sim.reporting.brokers import broker_tables, size_sentences
from metasearch_sim.reporting.contrasts import answering, contrast_sentences, result_cells
from metasearch_sim.reporting.design import presenter
from metasearch_sim.reporting.findings import cautions, describe
from metasearch_sim.reporting.in_short import in_short
from metasearch_sim.reporting.runs import Row, Runs, in_words, learner, statistic
from metasearch_sim.reporting.tables import Table
from metasearch_sim.reporting.wording import number, printable, steps_in_words
from metasearch_sim.study.results.folder import Results

_MOST_ROWS = 24
_FAVOURITES = 3
_WIDTH_IN_A_FILE = 160


def print_summary(results: Results) -> None:
    """Print the contrasts, and either the design's own findings or else quality and each cohort's favourites."""
    runs, design = Runs(results), presenter(results)
    counts, state = results.summary["runs"], "" if results.summary["finished"] else "UNFINISHED: "
    lost = "".join(f", {counts[key]} {key.replace('_', ' ')}" for key in ("failed", "left_out") if counts.get(key))
    _say(f"{results.summary['name']}: {state}{counts['finished']} of {counts['planned']} runs done{lost}")
    if not design.question:
        _say(*_opening(runs))
    findings = list(design.printed(runs))
    usual = [] if findings else list(broker_tables(runs)) or [_quality(runs), _favourites(runs.favourites)]
    contrasts = [] if findings and design.question else [_contrasts(runs)]
    for each in (*usual, *contrasts, *findings):
        if isinstance(each, Table):
            print_table(each)
        else:
            _say("", each)
    if not design.question and (lines := list(in_short(runs))):
        _say("", "In short", style="bold")
        _say(*lines)
    _say(*describe(results), *cautions(results))


def _opening(runs: Runs) -> Iterator[str]:
    """Yield the scenario's question, its arms in words, and the size of its online tests or else its answer."""
    yield from filter(None, [runs.scenario(0, runs.arms[0])["description"]])
    lines = [f"  {arm}: {words}" for arm, words in islice(arms_in_words(runs).items(), _MOST_ROWS)]
    lines += list(islice(size_sentences(runs), _MOST_ROWS)) or islice(contrast_sentences(runs), len(answering(runs)))
    yield from (re.sub("[\u2068\u2069]", "", line) for line in lines)  # some terminals draw these isolates as boxes


def print_table(table: Table) -> None:
    """Print a table's first rows, folded to fit the terminal, or nothing if it has none."""
    if table.rows:
        console, more = Console(highlight=False), len(table.rows) - _MOST_ROWS
        _say("", table.title, style="bold")
        width = console.width if console.is_terminal else _WIDTH_IN_A_FILE
        console.out(Table(table.header, table.rows[:_MOST_ROWS]).text(width))
        _say(*[f"... and {more} more in the results folder"] * (more > 0), *table.caption.splitlines())


def _say(*lines: str, style: str | None = None) -> None:
    """Print some lines as plain text, broken at words only on a terminal."""
    console = Console(markup=False, emoji=False, highlight=False)
    for line in lines:
        console.print(printable(line), style=style, soft_wrap=not console.is_terminal)


def _quality(runs: Runs) -> Table:
    """Return each arm's figures at the start and the end and, if the scenario chooses a window, its mean there."""
    overall = [row for row in runs.figures if row["cohort"] is None]
    wanted = dict.fromkeys((runs.measure, "ndcg", "profile_error" if runs.has_tastes else "ndcg_unseen"))
    names = [name for name in wanted if any(name in row["measures"] for row in overall)]
    records = []
    for row in overall:
        record = row["point"] | {"arm": row["arm"], "replicates": row["replicates"]}
        record |= {
            runs.title(name): " -> ".join(number(statistic(row, name, end)) for end in ("start", "end"))
            for name in names
        }
        if runs.results.manifest["analysis"]["window"] is not None:
            mean, (first, last) = number(statistic(row, runs.measure)), row["window"]
            record[f"mean {runs.column(runs.measure).label}"] = f"{mean} (steps {first}-{last})"
        records.append(record)
    sparse = any(runs.scenario(0, arm)["log"]["every"] > 1 for arm in runs.arms)
    return Table.of(records, title=f"From the first {'logged ' * sparse}step to the last")


def _favourites(cohorts: list[Row]) -> Table:
    """Return each cohort's largest learned and true shares, side by side."""
    if not cohorts:
        return Table([], [])
    rows: list[tuple[str, ...]] = []
    for row in (row for row in cohorts if row["learned"] or row["true"]):
        sides = ([f"{share:4.0%} {name}" for name, share in row[key].items()] for key in ("learned", "true"))
        rows += islice(zip_longest([row["cohort"]], *sides, fillvalue=""), _FAVOURITES)
    run = {"arm": cohorts[0]["arm"], "replicate": cohorts[0].get("replicate", 1), **cohorts[0]["point"]}
    setting = ", ".join(f"{key} {value}" for key, value in run.items())
    title = f"Favourite categories ({setting}), as learned by {learner(cohorts[0])}"
    return Table(["cohort", "found to like", "truly likes"], rows, title=title)


def _contrasts(runs: Runs) -> Table:
    """Return the contrasts. A measure and window that they all share goes in the title."""
    contrasts, subjects = runs.contrasts, _distinct(_subject(runs, row) for row in runs.contrasts)
    records = [
        {key: row[key] for key in (*runs.points[0], "contrast")}
        | ({"measure": _subject(runs, row)} if len(subjects) > 1 else {})
        | {name[0].lower() + name[1:]: cell for name, cell in result.items()}
        for row, result in zip(contrasts, result_cells(contrasts), strict=True)
    ]
    kinds = _distinct(row["over"] for row in contrasts)
    on_topics = _distinct(row["measure"] for row in contrasts if row["over"] not in (None, "replicates"))
    over = kinds[0] if len(kinds) == 1 else f"replicates, and for {', '.join(on_topics)} over topics too"
    footer = [f"Intervals are over {over}."] if kinds else []
    footer += [f"Note: {note}." for note in _distinct(row["note"] for row in contrasts)]
    title = f"Paired differences in {subjects[0]}" if len(subjects) == 1 else "Paired differences"
    return Table.of(records, "\n".join(map(printable, footer)), title=title)


def _subject(runs: Runs, row: Row) -> str:
    subject = f"{runs.title(row['measure'])}, {steps_in_words(row['first_step'], row['last_step']).replace('–', '-')}"
    if row.get("versus_first_step"):
        subject += f" minus {row['versus_first_step']}-{row['versus_last_step']}"
    if row.get("versus_point"):
        subject += f", minus that at {in_words(json.loads(row['versus_point']))}"
    return subject


def _distinct(texts: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))
