"""`metasearch-sim run`."""

from typing import Any

from metasearch_sim.cli.options import experiment


@experiment(None)
def command() -> dict[str, Any]:
    """Run a scenario, and write its results to a folder."""
    return {}
