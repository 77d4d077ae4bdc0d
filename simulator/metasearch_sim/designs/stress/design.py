"""`stress`: merges under faults and attacks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import REGISTRY, Spec, register
from metasearch_sim.designs.stress.outputs import files, summary, tables
from metasearch_sim.designs.stress.plan import CLEAN, plan
from metasearch_sim.designs.stress.report import attack_findings, attack_panels, printed_tables
from metasearch_sim.designs.stress.search import JOURNAL, with_search
from metasearch_sim.model.event import Budget
from metasearch_sim.reporting.design import Design
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.wording import counted, number
from metasearch_sim.study.api import design_keys, run
from metasearch_sim.study.document import Source
from metasearch_sim.study.execution.runner import Execution, Runner
from metasearch_sim.study.results.folder import Results
from metasearch_sim.study.study import Study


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
    breaking: bool | None = None,
    search: bool | None = None,
    bots: float | None = None,
    engines: float | None = None,
    fail_under: float | None = None,
    **options: Any,
) -> Results:
    """Run merges through the stress suite, and return the tables, `stress` among them.

    Args:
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
    design = design_keys("stress", merges=_listed(merges), attacks=_listed(attacks), breaking=breaking)
    design |= design_keys("stress", search=search, bots=bots, engines=engines, fail_under=fail_under)
    return run(scenario, {**(overrides or {}), **design}, **options)


def _listed(names: str | Path | Iterable[str | Path]) -> list[str] | None:
    """Return one name, or several, as a list. None if there are none."""
    return [str(names)] if isinstance(names, str | Path) else list(map(str, names)) or None


@register("design", "stress")
class Stress(Design):
    """Put merges through a suite of faults and attacks, and rank them by their worst case."""

    class Params(Spec):
        merges: list[str] = Field([], description="Each is tried in the first arm. Left out, the arms are compared.")
        attacks: list[str] = Field([], description="Left out, the whole suite.")
        breaking: bool = Field(False, description="Also seek the least strength of each attack that costs 10%.")
        search: bool = Field(False, description="Also seek each merge's worst attack within a budget.")
        bots: float | None = Field(None, description="The budget's share of all searches. Left out, 0.1.")
        engines: float | None = Field(None, description="The budget's share of the engines. Left out, 0.34.")
        fail_under: float | None = Field(None, description="The nDCG that every merge's worst case must reach.")

        @model_validator(mode="after")
        def _check(self) -> Self:
            if self.fail_under is not None and not 0 <= self.fail_under <= 1:
                raise InputError(f"--fail-under is an nDCG from 0 to 1, such as 0.4, but is {self.fail_under:g}.")
            if self.budget and not self.search:
                raise InputError(f"--{min(self.budget)} is part of a search's budget. Add --search, or leave it out.")
            return self

        @property
        def budget(self) -> dict[str, float]:
            """The parts of the budget that are given."""
            return self.model_dump(include={"bots", "engines"}, exclude_none=True)

    question = "Which merge stands up best to faults and attacks?"
    tables = staticmethod(tables)
    files = staticmethod(files)
    findings = staticmethod(attack_findings)
    printed = staticmethod(printed_tables)
    panels = staticmethod(attack_panels)

    def plan(self, study: Study, runner: Runner) -> Study:
        params = self.params
        planned = plan(study, params.merges, params.attacks, params.breaking)
        # `repeat.toml` must find a saved merge from any working directory.
        merges = [one if one in REGISTRY["merge"] else str(Path(one).expanduser().resolve()) for one in params.merges]
        study = replace(study, design=params.model_copy(update={"merges": merges}))
        return with_search(study, planned, Budget(**params.budget), runner) if params.search else planned.study(study)

    def conclude(self, results: Results, execution: Execution) -> None:
        """Raise StressFailed if any merge's worst case is under `fail_under`."""
        if execution.destination:
            (execution.destination.folder / JOURNAL).unlink(missing_ok=True)
        if failed := [each for each in summary(results)["merges"] if each["passed"] is False]:
            said = ", and ".join(f"{each['merge']} has {number(each['worst_ndcg'])}" for each in failed)
            failure = StressFailed(f"The worst-case nDCG must be at least {self.params.fail_under:g}, but {said}.")
            failure.results = results
            raise failure

    def compared(self, runs: Runs) -> list[str]:
        arms = runs.results.manifest["arms"].values()
        merges, attacks = ({labels[name] for labels in arms} for name in ("merge", "attack"))
        return [counted(len(merges), "merge"), counted(len(attacks - {CLEAN}), "attack")]
