"""What `run`, `robust` and `stress` share: an experiment as a terminal shows it."""

import gc
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import typer

from metasearch_agents.core.errors import InputError
from metasearch_sim.api import prepare
from metasearch_sim.cli.summary import print_summary
from metasearch_sim.cli.waiting import progress_bar
from metasearch_sim.execution.conduct import conduct
from metasearch_sim.execution.dispatch import Interrupted, RunFailed
from metasearch_sim.execution.runner import Execution
from metasearch_sim.reporting.wording import printable
from metasearch_sim.results.destination import Destination, usual_destination
from metasearch_sim.results.folder import REPORT, Results
from metasearch_sim.scenario.overrides import parse_settings
from metasearch_sim.stress_testing.design import StressFailed
from metasearch_sim.study.study import PLAIN


def conduct_in_view(
    given: Mapping[str, Any], design: Mapping[str, Any], show: Callable[[Results], None] | None = None
) -> None:
    """Do an experiment under a progress bar, print its findings, and exit with the right code.

    Args:
        given: The command's arguments, which are named alike in `run`, `robust` and `stress`.
        design: The keys of `[design]` that the command sets.
        show: Prints the results for a program to read, in place of the usual tables.
    """
    changes = parse_settings(given["settings"] or ()) | dict(design)
    study = prepare(
        given["scenario"], changes, given["seed"], given["plugins"] or (), given["replay"], given["download"]
    )
    destination = Destination(
        Path(given["out"] or "").expanduser(), given["force"], given["resume"], given.get("format")
    )
    if not given["out"]:
        destination = usual_destination(study, Path("results"), destination)
    options = {name: given[name] for name in ("workers", "scheduler", "live", "replay")}
    failure = None
    gc.freeze()  # so that collecting each model does not go through every library as well
    try:
        with progress_bar() as bar:
            task = bar.add_task("Simulating", total=None)

            def begin(sentence: str, steps: int | None) -> None:
                if study.design.kind != PLAIN:
                    print(sentence, file=sys.stderr)
                bar.reset(task, total=steps)

            results = conduct(
                study, Execution(destination, **options, on_stage=begin, on_steps=partial(bar.advance, task))
            )
    except StressFailed as gate:
        results, failure = gate.results, gate
    except (RunFailed, Interrupted) as problem:
        _say_what_was_kept(problem, destination.folder)
        raise typer.Exit(
            130 if isinstance(problem, Interrupted) else 2 if isinstance(problem, InputError) else 1
        ) from None
    (show or print_summary)(results)
    folder = destination.folder
    typer.echo(f"\nResults are in {folder}. Open {folder / REPORT} for the pictures.", err=bool(show))
    if failure:
        typer.echo(printable(f"FAILED. {failure}"), err=True)
        raise typer.Exit(1)


def _say_what_was_kept(problem: RunFailed | Interrupted, folder: Path) -> None:
    results = problem.results
    if results is not None and results.summary:
        print_summary(results)
    typer.echo("Interrupted." if isinstance(problem, Interrupted) else f"error: {problem}", err=True)
    if results is not None and not results.manifest["finished"]:
        kept = f"The steps done are in {folder}, marked as unfinished."
        if not results.summary:
            kept = f"The earlier results in {folder} stay until the new ones are whole."
        typer.echo(f"{kept} Give --resume, and no --force, to do the runs that are left.", err=True)
