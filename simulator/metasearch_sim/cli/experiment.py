"""An experiment in a terminal: why and for how long the user waits, and what came of it."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import typer
from numba.core import event
from rich.console import Console
from rich.progress import Progress

from metasearch_agents.core.errors import InputError
from metasearch_sim.cli.summary import print_summary
from metasearch_sim.designs.stress.design import StressFailed
from metasearch_sim.designs.stress.outputs import summary
from metasearch_sim.reporting.wording import printable
from metasearch_sim.study.execution.conduct import conduct
from metasearch_sim.study.execution.runner import Execution, Interrupted, RunFailed
from metasearch_sim.study.results.folder import REPORT
from metasearch_sim.study.study import PLAIN, Study


class _FirstCompilation(event.Listener):
    said = False

    def on_start(self, _: Any) -> None:
        if not self.said:
            self.said = True
            print("Compiling the fast loops. This happens once, and takes up to half a minute.", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show progress on a terminal, and say so if numba has to compile."""
    console = Console(stderr=True)
    with (
        Progress(console=console, transient=True, disable=not console.is_terminal) as bar,
        event.install_listener("numba:compile", _FirstCompilation()),
    ):
        yield bar


def conduct_in_view(study: Study, execution: Execution, as_json: bool) -> None:
    """Do an experiment under a progress bar, print its findings, and exit with the right code."""
    assert execution.destination
    folder, failure = execution.destination.folder, None
    try:
        with progress_bar() as bar:
            task = bar.add_task("Simulating", total=None)

            def begin(sentence: str, steps: int | None) -> None:
                if study.design.kind != PLAIN:
                    print(sentence, file=sys.stderr)
                bar.reset(task, total=steps)

            results = conduct(study, replace(execution, on_stage=begin, on_steps=partial(bar.advance, task)))
    except StressFailed as gate:
        results, failure = gate.results, gate
    except (RunFailed, Interrupted) as problem:
        _say_what_was_kept(problem, folder)
        code = 130 if isinstance(problem, Interrupted) else 2 if isinstance(problem, InputError) else 1
        raise typer.Exit(code) from None
    if as_json:
        typer.echo(json.dumps(summary(results), indent=2))
    else:
        print_summary(results)
    typer.echo(f"\nResults are in {folder}. Open {folder / REPORT} for the pictures.", err=as_json)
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
