"""`report`, `explain` and `power`, which read a results folder."""

from pathlib import Path
from typing import Annotated, Any

import typer

from metasearch_sim.cli.options import Plugins


def report_command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    paper: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Also write LaTeX tables, figures and methods here. Needs the paper extra."
        ),
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Write report.html again, from the tables in a results folder."""
    from metasearch_sim.broker.plugins import load
    from metasearch_sim.reporting.api import report

    load(plugins or (), packages=())
    typer.echo(f"The report is {report(folder, paper)}")
    if paper is not None:
        typer.echo(f"The files for a paper are in {paper}. To see them together, compile preview.tex there.")


def explain_command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    user: Annotated[int, typer.Option(metavar="N", help="A sampled user; the first is 0.")],
    step: Annotated[int, typer.Option(metavar="N", help="The day, from 1.")],
    arm: Annotated[str | None, typer.Option(metavar="NAME", help="Left out: the last arm.")] = None,
    replicate: Annotated[int, typer.Option(metavar="N", help="From 1.")] = 1,
    point: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="A swept key's value; left out, its first. May be repeated."),
    ] = None,
) -> None:
    """Show why one user got one day's page, and what they did with it."""
    from metasearch_sim.model.scenario.overrides import parse_settings
    from metasearch_sim.reporting.explanation import explain

    typer.echo(explain(folder, user, step, arm=arm, replicate=replicate, point=parse_settings(point or ())))


_SMALL_PILOT = 10


def power_command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The results of a pilot.")],
    effect: Annotated[
        float | None,
        typer.Option(metavar="X", help="The smallest difference worth finding. Leave it out for an online test."),
    ] = None,
    contrast: Annotated[str | None, typer.Option(metavar="NAME", help="Left out: each of them.")] = None,
    target: Annotated[float, typer.Option(metavar="CHANCE", help="The chance of finding the effect.")] = 0.8,
) -> None:
    """Say how many replicates a study needs, or how many searches and days an online test does."""
    from metasearch_sim.cli.summary import print_table
    from metasearch_sim.designs.power import MOST_REPLICATES, power
    from metasearch_sim.reporting.tables import Table
    from metasearch_sim.reporting.wording import number

    table = power(folder, effect, contrast, target=target)
    if effect is None:
        print_table(_online_table(table.to_dicts(), target))
        return
    names = table.columns[: table.columns.index("pilot") + 1]
    rows, footer = [], []
    for row in table.iter_rows(named=True):
        low, high = (row[end] or f"over {MOST_REPLICATES:,}" for end in ("low", "high"))
        answer = [row["replicates"], f"{row['power']:.0%}", f"{low} to {high}"] if row["replicates"] else ["-"] * 3
        rows.append([*(row[name] for name in names), number(row["deviation"]), *answer])
        footer += [f"{row['contrast']}: {row['note']}."] if row["note"] else []
    footer.append("The 90% range is what the need may truly be, since the pilot only estimates the deviation.")
    if table["pilot"].lt(_SMALL_PILOT).any():
        footer.append(f"A pilot of {_SMALL_PILOT} replicates or more would narrow it.")
    title = f"Replicates needed to find a difference of {abs(effect):g}, with a chance of {target:.0%}"
    print_table(Table([*names, "deviation", "replicates", "power", "90% range"], rows, "\n".join(footer), title))


def _online_table(tests: list[dict[str, Any]], target: float) -> Any:
    from metasearch_sim.reporting.tables import Table

    records, footer = [], ["Each size is the median over the pilot's replicates, and then their range."]
    for row in tests:
        record = {name: row[name] for name in list(row)[: list(row).index("pilot")]}
        for name, form in (("searches", ","), ("days", ".3g")):
            ends = (row[name + end] for end in ("", "_low", "_high"))
            sizes = ["unknown" if each is None else format(each, form) for each in ends]
            record[name] = "{} ({} to {})".format(*sizes) if row[f"{name}_low"] else sizes[0]
        record["broker won"] = f"{row['won']} of {row['pilot']}"
        record["winner has better nDCG"] = f"{round((row['agreement'] or 0) * row['decided'])} of {row['decided']}"
        records.append(record)
        footer += [f"{row['arm']}: {row['note']}."] if row["note"] else []
    title = f"What each online test needs at this traffic, to find its winner with a chance of {target:.0%}"
    return Table.of(records, "\n".join(dict.fromkeys(footer)), title=title)
