"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from metasearch_sim.study.study import Study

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
Force = Annotated[bool, typer.Option("--force", help="Replace what is already there.")]
Live = Annotated[bool, typer.Option("--live", help="Allow http engines to contact their servers.")]
Download = Annotated[
    bool, typer.Option("--download", help="Allow the embedding models that the scenario names to be downloaded.")
]


def study_of(
    scenario: str, seed: int | None, settings: list[str] | None, plugins: list[Path] | None, download: bool
) -> "Study":
    """Return the checked study that these options describe."""
    from metasearch_sim.model.scenario.overrides import parse_settings
    from metasearch_sim.study.api import prepare

    return prepare(scenario, parse_settings(settings or ()), seed, plugins or (), download=download)
