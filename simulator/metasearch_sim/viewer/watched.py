"""A model that keeps what the page draws, and the figures of it."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import polars as pl

from metasearch_sim.reporting.agents import agent_panels
from metasearch_sim.reporting.means import Means
from metasearch_sim.reporting.panel import Panel, measure_menu
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.style import Figure
from metasearch_sim.reporting.sunburst import sunbursts
from metasearch_sim.reporting.timeline import by_cohort, publisher_menu
from metasearch_sim.results.folder import Results
from metasearch_sim.scenario.schema import Logging, Scenario
from metasearch_sim.simulation.access import Access
from metasearch_sim.simulation.model import MetaSearchModel
from metasearch_sim.viewer.settings import adjusted

_ARM = "watched"


class WatchedModel(MetaSearchModel):
    """A model that Mesa's controller can rebuild from the controls, and that stops at its last step.

    Attributes:
        tables: The rows logged so far, by table. Of `preferences`, only the last step's are kept.
    """

    def __init__(self, config: Scenario, access: Access, controls: Mapping[str, Any]) -> None:
        super().__init__(adjusted(config, controls).model_copy(update={"log": Logging(every=1, sample=0)}), 1, access)
        self.tables: dict[str, pl.DataFrame] = {}

    def step(self) -> None:
        if not self.running:  # the controller does a whole render interval, and Mesa has counted this step
            self.steps = self.config.steps
            return
        super().step()
        tables = dict(self.tables)
        for name, rows in self.log.take().items():
            rows = rows.with_columns(arm=pl.lit(_ARM), replicate=1)
            earlier = [tables[name]] if name in tables and name != "preferences" else []
            tables[name] = pl.concat([*earlier, rows], how="diagonal_relaxed", rechunk=True)
        self.tables = tables  # at once, since the page reads them from another thread


def panels(model: WatchedModel, primary: str) -> Iterator[Panel]:
    """Yield the figures of a model so far: the primary measure, another, the agents, and the interest trees."""
    tables = model.tables
    if "steps" not in tables:
        return
    manifest = {"scenario": {_ARM: model.config.model_dump(mode="json")}, "points": []}
    means = Means(Runs(Results(manifest, {name: rows.lazy() for name, rows in tables.items()})))
    logged = [name for name in tables["steps"].columns if name not in ("step", "arm", "replicate")]
    second = "profile_error" if primary == "ndcg" else "ndcg"
    for name, title, first in (("primary", "The scenario's measure", primary), ("measure", "Another measure", second)):
        if logged:
            yield Panel(name, title, "", {"measure": measure_menu(logged, first)}, partial(by_cohort, means, arm=_ARM))
    if market := publisher_menu(logged):
        yield Panel("publishers", "Publishers", "", {"measure": market}, partial(by_cohort, means, arm=_ARM))
    yield from sorted(agent_panels(means), key=lambda panel: panel.name == "engines")
    if "preferences" in tables and len(model.world.taxonomy) > 2:

        def tree(cohort: str) -> Figure:
            return sunbursts(model.world.taxonomy, tables["preferences"].filter(cohort=cohort))

        peopled = tables["preferences"].drop_nulls("true")["cohort"].unique(maintain_order=True)
        yield Panel("tree", "Interests, true and learned", "", {"cohort": {name: name for name in peopled}}, tree)
