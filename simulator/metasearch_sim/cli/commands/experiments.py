"""`run`, `robust` and `stress`: one command, to which each design adds its own options."""

from collections.abc import Callable
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from metasearch_sim.cli.options import Download, Force, Live, Plugins, ScenarioName, Seed, Settings


def _experiment(kind: str | None) -> Callable[[Callable[..., dict[str, Any]]], Callable[..., None]]:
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
    replay: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Answer http engines from these recorded results.")
    ] = None,
    seed: Seed = None,
    settings: Settings = None,
    plugins: Plugins = None,
    download: Download = False,
) -> None:
    import mesa  # noqa: F401 - it inspects the stack as it loads, which is slow from deep within other imports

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


@_experiment(None)
def run_command() -> dict[str, Any]:
    """Run a scenario, and write its results to a folder."""
    return {}


@_experiment("robust")
def robust_command(
    contrast: Annotated[str | None, typer.Option(metavar="NAME", help="Left out: each of them.")] = None,
    worlds: Annotated[
        int | None, typer.Option(metavar="N", help="Worlds in which all assumptions vary together. Left out: 40.")
    ] = None,
) -> dict[str, Any]:
    """Rerun a study across what it merely assumes, and say what to expect in another world."""
    return {"contrast": contrast, "worlds": worlds}


@_experiment("stress")
def stress_command(
    merges: Annotated[
        list[str] | None,
        typer.Option("--merge", metavar="NAME,NAME", help="The merges to compare. Left out: the scenario's arms."),
    ] = None,
    attacks: Annotated[
        list[str] | None, typer.Option("--attack", metavar="NAME,NAME", help="Left out: the whole suite.")
    ] = None,
    breaking: Annotated[
        bool, typer.Option("--breaking", help="Also seek the least strength of each attack that costs 10%.")
    ] = False,
    search: Annotated[
        bool, typer.Option("--search", help="Also seek each merge's worst attack within a budget, and rank by it.")
    ] = False,
    bots: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The budget's share of all searches. Left out: 0.1.")
    ] = None,
    engines: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The budget's share of the engines. Left out: 0.34.")
    ] = None,
    fail_under: Annotated[
        float | None, typer.Option(metavar="NDCG", help="Exit with 1 if any merge's worst case is under this.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON, in place of the tables.")] = False,
) -> dict[str, Any]:
    """Put merges through a suite of faults and attacks, and rank them by their worst case."""
    suite = {"merges": _names(merges), "attacks": _names(attacks), "breaking": breaking or None}
    return suite | {"search": search or None, "bots": bots, "engines": engines, "fail_under": fail_under}


def _names(lists: list[str] | None) -> list[str] | None:
    return [name.strip() for each in lists or () for name in each.split(",")] or None
