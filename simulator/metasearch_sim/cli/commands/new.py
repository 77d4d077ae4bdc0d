"""`metasearch-sim new`."""

from pathlib import Path
from typing import Annotated

import typer

from metasearch_sim.cli.options import Force


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The file to write; .toml is added if missing.")],
    like: Annotated[str, typer.Option("--from", metavar="SCENARIO", help="The scenario to copy.")] = "quickstart",
    force: Force = False,
) -> None:
    """Write a scenario file to edit, starting from a bundled one."""
    import shlex

    from metasearch_sim.formats.files import read_bytes, written_whole
    from metasearch_sim.formats.overwriting import check_output
    from metasearch_sim.study import bundled

    path = Path(name if name.lower().endswith(".toml") else f"{name}.toml")
    check_output(path, force=force)
    with written_whole(path) as draft:
        draft.write_bytes(read_bytes(bundled.locate(like)))
    typer.echo(f"Wrote {path}. Edit it, and then: metasearch-sim run {shlex.quote(str(path))}")
