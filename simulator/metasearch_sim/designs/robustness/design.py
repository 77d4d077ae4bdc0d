"""`robust`: a sensitivity analysis of a study's contrasts."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import Field

from metasearch_agents.core.registry import Spec, register
from metasearch_sim.designs.robustness.plan import WORLDS, plan
from metasearch_sim.designs.robustness.report import robust_findings, robust_panels
from metasearch_sim.designs.robustness.tables import tables
from metasearch_sim.reporting.design import Design
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.study.api import design_keys, run
from metasearch_sim.study.document import Source
from metasearch_sim.study.execution.runner import Runner
from metasearch_sim.study.results.folder import Results
from metasearch_sim.study.study import Study


def robust(
    scenario: Source,
    overrides: Mapping[str, Any] | None = None,
    *,
    contrast: str | None = None,
    worlds: int | None = None,
    **options: Any,
) -> Results:
    """Rerun a study's contrasts across its assumptions, and return the tables.

    `verdicts` has a row for each contrast, with its `verdict` and its `sentence`. `robust` has each contrast's
    difference in each world, `worlds` what the drawn worlds assume, and `contrasts` the primary test.

    Args:
        contrast: The only one to rerun. Left out, all of them.
        worlds: How many worlds to draw with all the assumptions varied together. Left out, 20.

    The other arguments, and the errors, are those of `run`.
    """
    return run(scenario, {**(overrides or {}), **design_keys("robust", contrast=contrast, worlds=worlds)}, **options)


@register("design", "robust")
class Robust(Design):
    """A sensitivity analysis: rerun the contrasts under other plausible assumptions, and say whether each holds."""

    class Params(Spec):
        contrast: str | None = Field(None, description="The only contrast to rerun. Left out, all of them.")
        worlds: int = Field(WORLDS, description="Worlds in which all the assumptions vary together.")

    keeps = ()
    tables = staticmethod(tables)
    findings = staticmethod(robust_findings)
    panels = staticmethod(robust_panels)

    def plan(self, study: Study, runner: Runner) -> Study:
        return plan(study, self.params.contrast, self.params.worlds)

    def printed(self, runs: Runs) -> Iterator[str]:
        verdicts = runs.results["verdicts"]
        yield "Under other assumptions"
        yield from verdicts["sentence"]
        for (keys,), rows in verdicts.drop_nulls("left_alone").partition_by("left_alone", as_dict=True).items():
            yield f"Left alone, as part of the design of {', '.join(dict.fromkeys(rows['contrast']))}: {keys}"

    def methods(self, runs: Runs) -> Iterator[str]:
        if varied := ", ".join(dict.fromkeys(runs.results["worlds"]["assumption"])):
            yield f"Each contrast was run again with other plausible values of these assumptions: {varied}."
