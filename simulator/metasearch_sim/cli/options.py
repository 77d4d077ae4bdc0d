"""Arguments and options that several commands share, and the command of a design."""

from collections.abc import Callable
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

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
Force = Annotated[bool, typer.Option("--force", help="Replace what is already there.")]
Live = Annotated[bool, typer.Option("--live", help="Allow http engines to contact their servers.")]
Download = Annotated[
    bool, typer.Option("--download", help="Allow the embedding models that the scenario names to be downloaded.")
]
Replay = Annotated[
    Path | None, typer.Option("--replay", metavar="DIR", help="Answer http engines from these recorded results.")
]


def experiment(kind: str | None) -> Callable[[Callable[..., dict[str, Any]]], Callable[..., None]]:
    """Return a decorator that makes the command of a design, from a function of the design's own options.

    That function returns them as keys of `[design]`. Without a `kind`, the scenario chooses the design.
    """

    def decorate(own: Callable[..., dict[str, Any]]) -> Callable[..., None]:
        def command(**given: Any) -> None:
            chosen = {name: given.pop(name) for name in signature(own).parameters}
            _conduct(kind, own(**chosen), chosen.get("as_json", False), **given)

        scenario, *shared = list(signature(_conduct).parameters.values())[3:]
        command.__signature__ = Signature([scenario, *signature(own).parameters.values(), *shared])  # type: ignore[attr-defined]
        command.__doc__ = own.__doc__
        return command

    return decorate


def _conduct(
    kind: str | None,
    design: dict[str, Any],
    as_json: bool,
    scenario: ScenarioName,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Left out: a new folder under results/.")] = None,
    force: Force = False,
    resume: Annotated[bool, typer.Option("--resume", help="Keep the finished runs, and do the rest.")] = False,
    format: Annotated[Literal["parquet", "csv"] | None, typer.Option(help="Of the tables. Left out: parquet.")] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Runs at a time. Left out: one a core, if they are small.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Do the runs on this Dask scheduler's cluster.")
    ] = None,
    live: Live = False,
    replay: Replay = None,
    seed: Seed = None,
    settings: Settings = None,
    plugins: Plugins = None,
    download: Download = False,
) -> None:
    from metasearch_sim.cli.experiment import conduct_in_view
    from metasearch_sim.model.scenario.overrides import parse_settings
    from metasearch_sim.study.api import design_keys, prepare
    from metasearch_sim.study.execution.runner import Execution
    from metasearch_sim.study.results.destination import Destination, usual_destination

    changes = parse_settings(settings or ()) | design_keys(kind, **design)
    study = prepare(scenario, changes, seed, plugins or (), replay, download)
    destination = Destination(Path(out or "results").expanduser(), force, resume, format)
    destination = destination if out else usual_destination(study, destination)
    conduct_in_view(study, Execution(destination, workers, scheduler, live, replay), as_json)
