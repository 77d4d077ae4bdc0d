"""`run`, `robust` and `stress`, which differ only in the options of their designs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from metasearch_sim.cli.options import Force, Live, Replay, ScenarioOptions


@dataclass
class RunOptions:
    """Where an experiment is done, and where its results go."""

    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Left out: a new folder under results/.")] = None
    force: Force = False
    resume: Annotated[bool, typer.Option("--resume", help="Keep the finished runs, and do the rest.")] = False
    format: Annotated[Literal["parquet", "csv"] | None, typer.Option(help="Of the tables. Left out: parquet.")] = None
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Runs at a time. Left out: one a core, if they are small.")
    ] = None
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Do the runs on this Dask scheduler's cluster.")
    ] = None
    live: Live = False
    replay: Replay = None

    def conduct(self, chosen: ScenarioOptions, as_json: bool = False, **design: Any) -> None:
        """Do a scenario's experiment, with some keys of its `[design]` changed."""
        from metasearch_sim.study.execution.worker import head_start

        with head_start(not (self.workers or self.scheduler or self.live)) as started:
            study = chosen.study(self.replay, **design)

            from metasearch_sim.cli.experiment import conduct_in_view
            from metasearch_sim.study.execution.runner import Execution
            from metasearch_sim.study.results.destination import Destination, usual_destination

            destination = Destination(Path(self.out or "results").expanduser(), self.force, self.resume, self.format)
            destination = destination if self.out else usual_destination(study, destination)
            execution = Execution(destination, self.workers, self.scheduler, self.live, self.replay, started)
            conduct_in_view(study, execution, as_json)


def run_command(how: RunOptions, chosen: ScenarioOptions) -> None:
    """Run a scenario, and write its results to a folder."""
    how.conduct(chosen)


def robust_command(
    how: RunOptions,
    chosen: ScenarioOptions,
    contrast: Annotated[str | None, typer.Option(metavar="NAME", help="Left out: each of them.")] = None,
    worlds: Annotated[
        int | None, typer.Option(metavar="N", help="Worlds in which all assumptions vary together. Left out: 40.")
    ] = None,
) -> None:
    """Rerun a study across what it merely assumes, and say what to expect in another world."""
    how.conduct(chosen, kind="robust", contrast=contrast, worlds=worlds)


def stress_command(
    how: RunOptions,
    chosen: ScenarioOptions,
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
) -> None:
    """Put merges through a suite of faults and attacks, and rank them by their worst case."""
    suite = {"merges": _names(merges), "attacks": _names(attacks), "breaking": breaking or None}
    budget = {"search": search or None, "bots": bots, "engines": engines}
    how.conduct(chosen, as_json, kind="stress", fail_under=fail_under, **suite, **budget)


def _names(lists: list[str] | None) -> list[str] | None:
    return [name.strip() for each in lists or () for name in each.split(",")] or None
