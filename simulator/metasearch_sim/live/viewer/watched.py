"""The model that the page plays: the settings that the page can change, and the figures of it."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import polars as pl
from pydantic import ValidationError

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import describe
from metasearch_agents.core.registry import resolve
from metasearch_sim.model.access import Access
from metasearch_sim.model.brokers import ONLY_ONE
from metasearch_sim.model.model import MetaSearchModel
from metasearch_sim.model.scenario.schema import Logging, Scenario
from metasearch_sim.reporting.charts import Figure
from metasearch_sim.reporting.panel import Panel, measure_menu
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.sunburst import sunbursts
from metasearch_sim.reporting.timeline import Means, agent_panels, by_cohort, publisher_menu
from metasearch_sim.study.results.folder import Results

_ARM = "watched"
_TREE = "interest-tree"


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
    manifest = {"scenario": {_ARM: model.config.model_dump(mode="json")}, "arms": {}, "points": []}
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


def settings(config: Scenario) -> dict[str, Any]:
    """Return a scenario's value for each control, or None where its cohorts or stages differ."""
    if config.brokers:
        raise InputError(ONLY_ONE.format(", ".join(config.brokers)))
    trees = [spec for spec in config.broker.personalise.values() if spec.kind == _TREE and spec.enabled]
    values = {
        "alpha": {spec.model_dump()["alpha"] for spec in trees} or {0.0},
        "drift": {cohort.drift for cohort in config.users.values()},
        "merge": {config.broker.merge.kind if config.broker.merge.enabled else None},
    }
    return {name: own.pop() if len(own) == 1 else None for name, own in values.items()}


def adjusted(config: Scenario, controls: Mapping[str, Any]) -> Scenario:
    """Return a scenario with the controls applied. One that is empty or has not moved changes nothing.

    Raises:
        InputError: A value is not allowed.
    """
    before = settings(config)
    moved = {name: value for name, value in controls.items() if value not in (None, before[name])}
    broker, users = dict(config.broker), config.users
    try:
        if "alpha" in moved:
            trees = {name: dict(spec) for name, spec in broker["personalise"].items() if spec.kind == _TREE}
            changes = {"kind": _TREE, "alpha": moved["alpha"], "enabled": True}
            stages = {name: resolve("personaliser", own | changes) for name, own in (trees or {_TREE: {}}).items()}
            broker["personalise"] = broker["personalise"] | stages
        if "merge" in moved:
            broker["merge"] = resolve("merge", moved["merge"])
        if "drift" in moved:
            users = {name: each.model_validate(dict(each, drift=moved["drift"])) for name, each in users.items()}
    except ValidationError as error:
        raise InputError(describe(error)) from None
    return config.model_copy(update={"broker": config.broker.model_copy(update=broker), "users": users})


def in_force(model: MetaSearchModel) -> str:
    """Return the merge, the personalisers, the drift and the events of the last step, in words."""
    stages = [
        f"{name} (alpha {stage.params.alpha:g})" if stage.params.kind == _TREE else name
        for name, stage in model.broker.personalisers.items()
    ]
    drifts = {name: cohort.drift for name, cohort in model.config.users.items()}
    drift = ", ".join(f"{value:g} for {name}" for name, value in drifts.items())
    if len(distinct := set(drifts.values())) == 1:
        drift = f"{distinct.pop():g}"
    events = [each.name for each in model.events if each.params.holds(model.steps)]
    return (
        f"In force: merge {model.broker.merge.params.kind}; personalisers {', '.join(stages) or 'none'}; "
        f"drift {drift}{'; events ' * bool(events)}{', '.join(events)}."
    )
