"""Arguments and options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from metasearch_sim.study.study import Study

Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", help="Load a Python file that registers more parts. May be repeated."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace what is already there.")]
Live = Annotated[bool, typer.Option("--live", help="Allow http engines to contact their servers.")]
Replay = Annotated[Path | None, typer.Option(metavar="DIR", help="Answer http engines from this recording.")]


@dataclass
class ScenarioOptions:
    """A scenario, and the changes to it."""

    scenario: Annotated[str, typer.Argument(metavar="SCENARIO", help="A TOML file, or a bundled name like quickstart.")]
    seed: Annotated[int | None, typer.Option(help="Use this seed in place of the scenario's.")] = None
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a key, named with dots. May be repeated."),
    ] = None
    plugins: Plugins = None
    download: Annotated[
        bool, typer.Option("--download", help="Allow the embedding models that the scenario names to be downloaded.")
    ] = False

    def study(self, replay: Path | None = None, kind: str | None = None, **design: Any) -> "Study":
        """Return the checked study, with any keys of `[design]` that are not None."""
        from metasearch_sim.study.execution.worker import import_model

        import_model()

        from metasearch_sim.model.scenario.overrides import parse_settings
        from metasearch_sim.study.api import design_keys, prepare

        changes = parse_settings(self.settings or ()) | design_keys(kind, **design)
        return prepare(self.scenario, changes, self.seed, self.plugins or (), replay, self.download)
