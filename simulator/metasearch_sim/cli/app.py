"""The `metasearch-sim` command. In `commands`, a function called `NAME_command` is the subcommand NAME."""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from inspect import Signature, signature
from typing import Annotated, Any

import typer

import metasearch_sim
from metasearch_agents.core.errors import InputError
from metasearch_sim.cli.commands import experiments, live, offline, results, scenarios

app = typer.Typer(
    help="A laboratory for meta-search. Start with: metasearch-sim run quickstart",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False) -> None:
    if version:
        typer.echo(f"metasearch-sim {metasearch_sim.__version__}")
        raise typer.Exit


def _with_groups_spread(command: Callable[..., None]) -> Callable[..., None]:
    """Return the command with an option for each field of any parameter that is a dataclass, after its own."""
    parameters = signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in parameters.items() if is_dataclass(each.annotation)
    }

    @wraps(command)
    def spread(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in signature(group).parameters})
        command(**given)

    options = [each for name, each in parameters.items() if name not in groups]
    options += [each for group in groups.values() for each in signature(group).parameters.values()]
    options.sort(key=lambda each: each.default is not each.empty)  # SCENARIO comes before QUERY
    spread.__signature__ = Signature(options)  # type: ignore[attr-defined]
    return spread


for module in scenarios, experiments, results, offline, live:
    for name, function in vars(module).items():
        if name.endswith("_command"):
            app.command(name.removesuffix("_command"))(_with_groups_spread(function))


def main() -> None:
    """Run the command line. Bad input exits 2, and a fault of the disk or the network exits 1."""
    gc.set_threshold(50_000)  # importing the libraries makes many objects, and no garbage
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # its idle threads would spin for 0.1 s, on a core in use
    atexit.register(gc.freeze)  # spares the exit a walk over every object of the big libraries
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="metasearch-sim")
    except (InputError, OSError) as error:
        typer.echo(" ".join([f"error: {error}", *getattr(error, "__notes__", ())]), err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
