"""Telling the user why, and for how long, they wait."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event
from rich.console import Console
from rich.progress import Progress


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
