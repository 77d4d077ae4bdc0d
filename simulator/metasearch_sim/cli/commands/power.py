"""`metasearch-sim power`."""

from pathlib import Path
from typing import Annotated

import typer

_SMALL_PILOT = 10


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The results of a pilot.")],
    effect: Annotated[
        float, typer.Option(metavar="X", help="The smallest difference worth finding, in the measure's units.")
    ],
    contrast: Annotated[str | None, typer.Option(metavar="NAME", help="Left out: each of them.")] = None,
    target: Annotated[float, typer.Option(metavar="CHANCE", help="The chance of finding the effect.")] = 0.8,
) -> None:
    """Say how many replicates a study needs to find an effect, judging from a pilot."""
    from metasearch_sim.cli.summary import print_tables
    from metasearch_sim.designs.power import MOST_REPLICATES, power
    from metasearch_sim.reporting.tables import Table
    from metasearch_sim.reporting.wording import number

    table = power(folder, effect, contrast, target=target)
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
    print_tables([Table([*names, "deviation", "replicates", "power", "90% range"], rows, "\n".join(footer), title)])
