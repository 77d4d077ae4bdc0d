"""The models that the page plays: the settings that the page can change, and the figures of them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl
from pydantic import ValidationError

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import describe
from metasearch_agents.core.registry import resolve
from metasearch_sim.model.access import Access
from metasearch_sim.model.model import MetaSearchModel
from metasearch_sim.model.scenario.schema import Logging, Scenario
from metasearch_sim.reporting.charts import Figure, compose, curves, look
from metasearch_sim.reporting.panel import ALL_USERS, Panel, measure_menu
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.sunburst import sunbursts
from metasearch_sim.reporting.timeline import Means, agent_panels, publisher_menu
from metasearch_sim.study.results.folder import Results

_TREE = "interest-tree"


class Watched:
    """An arm's model and its baseline's, which Mesa's controller steps together and rebuilds from the controls.

    A control changes the baseline too, unless the two differ in that setting, so it adds no difference between them.

    Attributes:
        models: By name, the arm first.
        tables: The rows logged so far, by table. Of `preferences`, only the last step's are kept.
    """

    def __init__(self, sides: Mapping[str, Scenario], access: Access, controls: Mapping[str, Any]) -> None:
        self.arm, self.models = next(iter(sides)), dict[str, MetaSearchModel]()
        for name, config in sides.items():
            own, in_arm = settings(config), settings(sides[self.arm])
            shared = {key: value for key, value in controls.items() if own[key] == in_arm[key]}
            config = adjusted(config, shared).model_copy(update={"log": Logging(every=1, sample=0)})
            self.models[name] = MetaSearchModel(config, 1, access)
        self.tables: dict[str, pl.DataFrame] = {}

    @property
    def running(self) -> bool:
        """Whether the arm has steps left."""
        return self.models[self.arm].running

    def step(self) -> None:
        """Live a day in each model, unless the run has ended: the controller does a whole render interval."""
        tables = dict(self.tables)
        living = {arm: model for arm, model in self.models.items() if self.running and model.running}
        for arm, model in living.items():
            model.step()
            for name, rows in model.log.take().items():
                rows = rows.with_columns(arm=pl.lit(arm), replicate=1)
                if name in tables:
                    earlier = tables[name].filter(pl.col("arm") != arm) if name == "preferences" else tables[name]
                    rows = pl.concat([earlier, rows], how="diagonal_relaxed", rechunk=True)
                tables[name] = rows
        self.tables = tables  # at once, since the page reads them from another thread

    def close(self) -> None:
        """Release what the models hold."""
        for model in self.models.values():
            model.close()


def panels(watched: Watched, primary: str) -> Iterator[Panel]:
    """Yield the figures so far: the primary measure, another, the agents, and the interest trees."""
    tables, models = watched.tables, watched.models
    if "steps" not in tables:
        return
    scenarios = {arm: model.config.model_dump(mode="json") for arm, model in models.items()}
    manifest = {"scenario": scenarios, "arms": {}, "points": []}
    means = Means(Runs(Results(manifest, {name: rows.lazy() for name, rows in tables.items()})))
    logged = [name for name in tables["steps"].columns if name not in ("step", "arm", "replicate")]
    second, draw = "profile_error" if primary == "ndcg" else "ndcg", partial(_by_cohort, means)
    for name, title, first in (("primary", "The scenario's measure", primary), ("measure", "Another measure", second)):
        if logged:
            yield Panel(name, title, "", {"measure": measure_menu(logged, first, means.runs.title)}, draw)
    if market := publisher_menu(logged, means.runs.title):
        yield Panel("publishers", "Publishers", "", {"measure": market}, draw)
    for panel in sorted(agent_panels(means), key=lambda panel: panel.name == "engines"):
        yield replace(panel, menus=panel.menus | {"arm": {arm: arm for arm in models if arm in panel.menus["arm"]}})
    if "preferences" in tables and len(models[watched.arm].world.taxonomy) > 2:

        def tree(cohort: str, arm: str) -> Figure:
            rows = tables["preferences"].filter(cohort=cohort, arm=arm)
            return sunbursts(models[arm].world.taxonomy, rows) if rows.height else compose([])

        peopled = tables["preferences"].drop_nulls("true")["cohort"].unique(maintain_order=True)
        menus = {"cohort": {name: name for name in peopled}, "arm": {arm: arm for arm in models}}
        yield Panel("tree", "Interests, true and learned", "", menus, tree)


def _by_cohort(means: Means, measure: str) -> Figure:
    """Draw a measure for all users and for each of several cohorts. The baseline is dotted, in the same colours."""
    cohorts = means.runs.distinct("cohorts", "cohort")["cohort"]
    series, looks = {}, []
    for number, cohort in enumerate([None, *cohorts] if len(cohorts) > 1 else [None]):
        for arm, dash, symbol in zip(means.arms, ("solid", "dot"), ("circle", "circle-open"), strict=False):
            if curve := means.curve(measure, arm, cohort, 0):
                series[f"{cohort or ALL_USERS}{f', {arm}' * (len(means.arms) > 1)}"] = curve
                line = look(number)["line"] | ({"dash": dash} if len(means.arms) > 1 else {})
                looks.append({"line": line, "marker": {"color": line["color"], "symbol": symbol, "size": 8}})
    figure = curves(series, means.runs.title(measure), means.runs.schedule(0, means.arms))
    figure["data"] = [trace | own for trace, own in zip(figure["data"], looks, strict=True)]
    return figure


def settings(config: Scenario) -> dict[str, Any]:
    """Return a scenario's value for each control, or None where its cohorts or stages differ."""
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
    drifts = ", ".join(f"{cohort.drift:g} for {name}" for name, cohort in model.config.users.items())
    drift = drifts if (shared := settings(model.config)["drift"]) is None else f"{shared:g}"
    events = ", ".join(each.name for each in model.events if each.params.holds(model.steps))
    words = f"merge {model.broker.merge.params.kind}; personalisers {', '.join(stages) or 'none'}; drift {drift}"
    return f"{words}; events {events}." if events else f"{words}."
