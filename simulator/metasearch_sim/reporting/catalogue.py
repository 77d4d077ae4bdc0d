"""Which figures a study has."""

from metasearch_sim.reporting.attacks import attack_panels
from metasearch_sim.reporting.outcomes import diversity_panels, sweep_panels
from metasearch_sim.reporting.panel import Panel
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.timeline import Timeline
from metasearch_sim.reporting.trees import tree_panels
from metasearch_sim.results.folder import Results


def panels(results: Results) -> list[Panel]:
    """Return a study's figures, in the order of the report.

    Runs that stopped early would put a jump into every mean, so they are drawn only if no run finished.
    """
    if "stress" in results:
        return list(attack_panels(results["stress"]))
    if "steps" not in results:
        return []
    whole = results.finished_runs()
    runs = Runs(results if whole.scan("steps").head(1).collect().is_empty() else whole)
    timeline = Timeline(runs)
    return [
        *sweep_panels(runs),
        *timeline.measure_panels(),
        *tree_panels(runs, timeline.logged),
        *diversity_panels(runs),
        *timeline.agent_panels(),
    ]
