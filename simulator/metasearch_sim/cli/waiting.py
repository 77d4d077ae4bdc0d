"""Telling the user why, and for how long, they wait."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer
from numba.core import event
from rich.console import Console
from rich.progress import Progress

from metasearch_agents.core.errors import InputError
from metasearch_sim.cli.summary import print_summary
from metasearch_sim.execution.runner import Interrupted, RunFailed, run_study
from metasearch_sim.results.destination import Destination
from metasearch_sim.results.folder import Results
from metasearch_sim.study.study import Study


class _FirstCompilation(event.Listener):
    said = False

    def on_start(self, _: Any) -> None:
        if not self.said:
            self.said = True
            print("Compiling the fast loops. This happens once, and takes up to half a minute.", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def progress(total: int | None, task_name: str = "Simulating") -> Iterator[Callable[..., None]]:
    """Show a bar on a terminal, and say so if numba has to compile. Yields the function that moves it."""
    console = Console(stderr=True)
    with (
        Progress(console=console, transient=True, disable=not console.is_terminal) as bar,
        event.install_listener("numba:compile", _FirstCompilation()),
    ):
        task = bar.add_task(task_name, total=total)
        yield lambda steps=1: bar.advance(task, steps)


def run_in_view(study: Study, destination: Destination, **options: Any) -> Results:
    """Call `run_study` under a progress bar."""
    with in_view(destination, sum(run.scenario.steps for run in study.runs)) as advance:
        return run_study(study, destination, on_steps=advance, **options)


@contextmanager
def in_view(
    destination: Destination, steps: int | None, task_name: str = "Simulating"
) -> Iterator[Callable[..., None]]:
    """Yield the function that moves a progress bar. If runs fail or are stopped, say what was kept and exit."""
    gc.freeze()  # so that collecting each model does not go through every library as well
    try:
        with progress(steps, task_name) as advance:
            yield advance
    except (RunFailed, Interrupted) as problem:
        results = problem.results
        if results is not None and results.summary:
            print_summary(results)
        typer.echo("Interrupted." if isinstance(problem, Interrupted) else f"error: {problem}", err=True)
        if results is not None and not results.manifest["finished"]:
            kept = f"The steps done are in {destination.folder}, marked as unfinished."
            if not results.summary:
                kept = f"The earlier results in {destination.folder} stay until the new ones are whole."
            typer.echo(f"{kept} Give --resume, and no --force, to do the runs that are left.", err=True)
        code = 130 if isinstance(problem, Interrupted) else 2 if isinstance(problem, InputError) else 1
        raise typer.Exit(code) from None
