"""`stress`, for Python programs and notebooks."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from metasearch_sim.api import prepare, run_into
from metasearch_sim.results.folder import Results
from metasearch_sim.stress_testing.plan import plan
from metasearch_sim.stress_testing.tables import tables
from metasearch_sim.study.document import Source


def stress(
    scenario: Source,
    overrides: Mapping[str, Any] | None = None,
    *,
    merges: Sequence[str] = (),
    attacks: Sequence[str] = (),
    breaking: bool = False,
    out: str | Path | None = None,
    force: bool = False,
    workers: int | None = None,
    seed: int | None = None,
    plugins: Iterable[str | Path] = (),
    download: bool = False,
) -> Results:
    """Run merges through the stress suite, and return the tables, `stress` among them.

    Args:
        scenario: A TOML file, a bundled name, or a dict shaped like a file.
        overrides: Values by dotted key, as for `--set`.
        merges: Names of merges, each tried in the scenario's first arm. Left out, the arms are compared.
        attacks: Names of attacks. Left out, the whole suite.
        breaking: Also seek the least strength of each attack that costs 10%, as the table `breaking`.
        out: A folder to keep the results in. Left out, they are only in memory.
        force: Replace the results in `out`.
        workers: How many local processes to use. Left out, other cores join in when the runs are small.
        seed: Use this in place of the scenario's.
        plugins: Python files that register more parts.
    """
    planned = plan(prepare(scenario, overrides, seed, plugins, download=download), merges, attacks, breaking)
    return run_into(planned.study, out, force, workers=workers, derive=partial(tables, planned))


stress_test = stress
