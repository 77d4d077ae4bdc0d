"""Which figures a study has."""

from metasearch_sim.reporting.agents import agent_panels
from metasearch_sim.reporting.design import presenter
from metasearch_sim.reporting.means import Means
from metasearch_sim.reporting.outcomes import diversity_panels, sweep_panels
from metasearch_sim.reporting.panel import Panel
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.timeline import measure_panels
from metasearch_sim.reporting.trees import tree_panels
from metasearch_sim.results.folder import Results


def panels(results: Results) -> list[Panel]:
    """Return a study's figures, in the order of the report.

    Runs that stopped early would put a jump into every mean, so they are drawn only if no run finished.
    """
    if own := list(presenter(results).panels(Runs(results))):
        return own
    if "steps" not in results:
        return []
    whole = results.finished_runs()
    runs = Runs(results if whole.scan("steps").head(1).collect().is_empty() else whole)
    means = Means(runs)
    return [
        *sweep_panels(runs),
        *measure_panels(means),
        *tree_panels(runs, means.logged),
        *diversity_panels(runs),
        *agent_panels(means),
    ]
