"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ScenarioName = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A TOML file, or a bundled name such as quickstart.")
]
Seed = Annotated[int | None, typer.Option("--seed", help="Use this seed in place of the scenario's.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key, named with dots. May be repeated.")
]
Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", help="Load a Python file that registers more parts. May be repeated."),
]
Out = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Left out: a new folder under results/.")]
Force = Annotated[bool, typer.Option("--force", help="Replace what is already there.")]
Live = Annotated[bool, typer.Option("--live", help="Allow http engines to contact their servers.")]
Download = Annotated[
    bool, typer.Option("--download", help="Allow the embedding models that the scenario names to be downloaded.")
]
Replay = Annotated[
    Path | None, typer.Option("--replay", metavar="DIR", help="Answer http engines from these recorded results.")
]
Resume = Annotated[bool, typer.Option("--resume", help="Keep the finished runs, and do the rest.")]
Workers = Annotated[
    int | None,
    typer.Option("--workers", metavar="N", min=1, help="Runs at a time. Left out: one a core, if they are small."),
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Do the runs on this Dask scheduler's cluster.")
]
