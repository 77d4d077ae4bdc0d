"""`robust`, for Python programs and notebooks."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from metasearch_sim.api import prepare, run_into
from metasearch_sim.results.folder import Results
from metasearch_sim.robustness.plan import LOGGED, plan
from metasearch_sim.robustness.tables import tables
from metasearch_sim.study.document import Source


def robust(
    scenario: Source,
    overrides: Mapping[str, Any] | None = None,
    *,
    contrast: str | None = None,
    worlds: int | None = None,
    out: str | Path | None = None,
    force: bool = False,
    resume: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    live: bool = False,
    replay: str | Path | None = None,
    download: bool = False,
    seed: int | None = None,
    plugins: Iterable[str | Path] = (),
) -> Results:
    """Rerun a study's contrasts across its assumptions, and return the tables.

    `verdicts` has a row for each contrast, with its `verdict` and its `sentence`. `robust` has each contrast's
    difference in each world, `worlds` what the drawn worlds assume, and `contrasts` the primary test.

    Args:
        scenario: A TOML file, a bundled name, or a dict shaped like a file.
        overrides: Values by dotted key, as for `--set`.
        contrast: The only one to rerun. Left out, all of them.
        worlds: How many worlds to draw with all the assumptions varied together. Left out, 20.

    The other arguments, and the errors, are those of `run`.
    """
    planned = plan(prepare(scenario, overrides, seed, plugins, replay, download), contrast, worlds)
    options: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "live": live, "replay": replay}
    return run_into(planned.study, out, force, resume, derive=partial(tables, planned), tables=LOGGED, **options)
