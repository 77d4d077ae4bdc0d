"""The `metasearch-sim` command. In `commands`, a function called `NAME_command` is the subcommand NAME."""

import atexit
import gc
import sys
from typing import Annotated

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


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"metasearch-sim {metasearch_sim.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


for module in scenarios, experiments, results, offline, live:
    for name, function in vars(module).items():
        if name.endswith("_command"):
            app.command(name.removesuffix("_command"))(function)


def main() -> None:
    """Run the command line. Bad input exits 2, and a fault of the disk or the network exits 1."""
    gc.set_threshold(50_000)  # importing the libraries makes many objects, and no garbage
    atexit.register(gc.freeze)  # spares the exit a walk over every object of the big libraries
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="metasearch-sim")
    except (InputError, OSError) as error:
        typer.echo(" ".join([f"error: {error}", *getattr(error, "__notes__", ())]), err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
