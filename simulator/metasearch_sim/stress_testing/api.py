"""`stress`, for Python programs and notebooks."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from metasearch_agents.core.errors import InputError
from metasearch_sim.api import prepare, run_into
from metasearch_sim.execution.processes import Workers
from metasearch_sim.reporting.wording import number
from metasearch_sim.results.destination import Destination
from metasearch_sim.results.folder import Results
from metasearch_sim.simulation.search_space import Budget
from metasearch_sim.stress_testing.outputs import outputs, summary
from metasearch_sim.stress_testing.plan import Plan, plan
from metasearch_sim.stress_testing.trials import with_search
from metasearch_sim.study.document import Source


class StressFailed(AssertionError):
    """A merge's worst case is under `fail_under`.

    Attributes:
        results: The whole test's tables.
    """

    results: Results


def stress(
    scenario: Source,
    overrides: Mapping[str, Any] | None = None,
    *,
    merges: Sequence[str | Path] = (),
    attacks: Sequence[str] = (),
    breaking: bool = False,
    search: bool = False,
    bots: float | None = None,
    engines: float | None = None,
    fail_under: float | None = None,
    out: str | Path | None = None,
    force: bool = False,
    resume: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    live: bool = False,
    replay: str | Path | None = None,
    seed: int | None = None,
    plugins: Iterable[str | Path] = (),
    download: bool = False,
) -> Results:
    """Run merges through the stress suite, and return the tables, `stress` among them.

    Args:
        scenario: A TOML file, a bundled name, or a dict shaped like a file.
        overrides: Values by dotted key, as for `--set`.
        merges: Merges, by name or file, each tried in the scenario's first arm. Left out, the arms are compared.
        attacks: Names of attacks. Left out, the whole suite.
        breaking: Also seek the least strength of each attack that costs 10%, as the table `breaking`.
        search: Also seek each merge's worst attack within a budget, and rank by it. The table `searched` describes it.
        bots: The budget's share of all searches. Left out, 0.1.
        engines: The budget's share of the engines. Left out, 0.34.
        fail_under: The nDCG that every merge's worst case must reach.

    The other arguments, and the other errors, are those of `run`.

    Raises:
        StressFailed: After the results have been written, if a worst case is under `fail_under`.
    """
    budget = checked_budget(search, bots, engines, fail_under)
    study = prepare(scenario, overrides, seed, plugins, replay, download)
    planned = plan(study, listed(merges), listed(attacks), breaking)
    folder = None if out is None else Path(out).expanduser()
    with Workers(workers) as pool:
        options: dict[str, Any] = {"workers": pool, "scheduler": scheduler}
        if budget:
            destination = Destination(folder, force, resume) if folder else None
            planned = with_search(planned, budget, destination, **options)
        derive = partial(outputs, planned, folder, fail_under)
        results = run_into(planned.study, folder, force, resume, derive=derive, live=live, replay=replay, **options)
    check_gate(planned, results, fail_under)
    return results


stress_test = stress


def checked_budget(search: bool, bots: float | None, engines: float | None, fail_under: float | None) -> Budget | None:
    """Return the search's budget, or None without a search, after refusing options that cannot work."""
    if fail_under is not None and not 0 <= fail_under <= 1:
        raise InputError(f"--fail-under is an nDCG from 0 to 1, such as 0.4, but is {fail_under:g}.")
    given = {name: share for name, share in (("bots", bots), ("engines", engines)) if share is not None}
    if given and not search:
        raise InputError(f"--{min(given)} is part of a search's budget. Add --search, or leave it out.")
    return Budget(**given) if search else None


def check_gate(planned: Plan, results: Results, fail_under: float | None) -> None:
    """Raise StressFailed if any merge's worst case is under `fail_under`."""
    merges = summary(planned, results, results.manifest["finished"], fail_under)["merges"]
    said = [f"{each['merge']} has {number(each['worst_ndcg'])}" for each in merges if each["passed"] is False]
    if said:
        failure = StressFailed(f"The worst-case nDCG must be at least {fail_under:g}, but {', and '.join(said)}.")
        failure.results = results
        raise failure


def listed(names: str | Path | Iterable[str | Path]) -> list[str]:
    """Return one name, or several, as a list."""
    return [str(names)] if isinstance(names, str | Path) else list(map(str, names))
