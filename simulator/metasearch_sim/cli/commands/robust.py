"""`metasearch-sim robust`."""

from typing import Annotated, Any

import typer

from metasearch_sim.cli.options import experiment


@experiment("robust")
def command(
    contrast: Annotated[str | None, typer.Option(metavar="NAME", help="Left out: each of them.")] = None,
    worlds: Annotated[
        int | None, typer.Option(metavar="N", help="Worlds in which all assumptions vary together. Left out: 20.")
    ] = None,
) -> dict[str, Any]:
    """Rerun a study across what it merely assumes, and say whether each conclusion holds."""
    return {"contrast": contrast, "worlds": worlds}
