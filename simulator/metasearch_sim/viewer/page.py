"""The model under Mesa's SolaraViz. Importing this needs the `viz` extra."""

from typing import Any

import polars as pl
import solara
from mesa.visualization import Slider, SolaraViz
from mesa.visualization.utils import update_counter

from metasearch_agents.core.registry import REGISTRY, resolve
from metasearch_sim.reporting.charts import curves
from metasearch_sim.reporting.panel import measure_label
from metasearch_sim.reporting.style import Figure
from metasearch_sim.reporting.sunburst import sunbursts
from metasearch_sim.scenario.schema import Logging, Scenario
from metasearch_sim.simulation.access import Access
from metasearch_sim.simulation.model import MetaSearchModel

_TREE = "interest-tree"
_CURVES = ("ndcg", "profile_error")


class WatchedModel(MetaSearchModel):
    """A model that SolaraViz can rebuild from its controls, and that keeps only what is drawn.

    Attributes:
        history: The `steps` row of every step so far.
        shares: The last step's rows of `preferences`.
    """

    def __init__(self, config: Scenario, access: Access, alpha: float, drift: float, merge: str) -> None:
        super().__init__(adjusted(config, alpha, drift, merge), 1, access)
        self.history: list[dict[str, Any]] = []
        self.shares: pl.DataFrame | None = None

    def step(self) -> None:
        super().step()
        self.shares = self.log.take().get("preferences")
        self.history.append(self.log.latest)


def settings(config: Scenario) -> dict[str, Any]:
    """Return where the controls stand for a scenario."""
    trees = [spec for spec in config.broker.personalise.values() if spec.kind == _TREE and spec.enabled]
    return {
        "alpha": trees[0].model_dump()["alpha"] if trees else 0.0,
        "drift": max(cohort.drift for cohort in config.users.values()),
        "merge": config.broker.merge.kind,
    }


def adjusted(config: Scenario, alpha: float, drift: float, merge: str) -> Scenario:
    """Apply the controls that have moved. One that has not leaves the scenario's finer settings as they are."""
    before, broker, users = settings(config), config.broker.model_copy(), config.users
    if alpha != before["alpha"]:
        names = [name for name, spec in broker.personalise.items() if spec.kind == _TREE] or [_TREE]
        stages = dict.fromkeys(names, resolve("personaliser", {"kind": _TREE, "alpha": alpha}))
        broker = broker.model_copy(update={"personalise": broker.personalise | stages})
    if merge != before["merge"]:
        broker = broker.model_copy(update={"merge": resolve("merge", merge)})
    if drift != before["drift"]:
        users = {name: cohort.model_copy(update={"drift": drift}) for name, cohort in users.items()}
    return config.model_copy(update={"broker": broker, "users": users, "log": Logging(every=1, sample=0)})


def page(config: Scenario, access: Access, title: str) -> Any:
    """Return the Solara component that plays a scenario. Each browser tab gets a model of its own."""
    start = settings(config)
    most_drift = min(max(0.2, start["drift"]), 1 - max(cohort.anchor for cohort in config.users.values()))
    controls = {
        "config": config,
        "access": access,
        "alpha": Slider("alpha", start["alpha"], 0.0, 1.0, 0.05, dtype=float),
        "drift": Slider("drift", start["drift"], 0.0, most_drift, 0.01, dtype=float),
        "merge": {"type": "Select", "value": start["merge"], "values": sorted(REGISTRY["merge"])},
    }

    @solara.component
    def Page() -> None:
        model: solara.Reactive[WatchedModel] = solara.use_reactive(
            solara.use_memo(lambda: WatchedModel(config, access, **start), [])
        )
        solara.Title(title)
        with solara.Column():
            Pictures(model.value)
            SolaraViz(model, model_params=controls, name=title, play_interval=300)

    return Page


@solara.component
def Pictures(model: WatchedModel) -> None:
    """The tree of a chosen cohort, over the curves of quality and of profile error."""
    update_counter.get()
    solara.use_effect(lambda: model.close, [model])
    cohort = solara.use_reactive(model.population.names[model.population.cohort_of[0]])
    running = ", ".join(f"{key} {value}" for key, value in settings(model.config).items())
    solara.Text(f"Running with {running}. To apply other settings, choose them and press Reset.")
    history, shares = list(model.history), model.shares
    if not history:
        solara.Info("Press Step for one day, or ▶ to play.")
        return
    if shares is not None and len(model.world.taxonomy) > 2:
        solara.Select("Cohort", model.population.names, cohort, dense=True, style="max-width: 20em")
        _show(sunbursts(model.world.taxonomy, shares.filter(cohort=cohort.value)), 440)
    events = {event.name: (event.params.start, event.params.stop) for event in model.events}
    with solara.Columns([1, 1]):
        for measure in (name for name in _CURVES if name in history[0]):
            rows = pl.DataFrame(history).select("step", mean=pl.col(measure).fill_nan(None))
            _show(curves({"all users": rows}, measure_label(measure), events), 290)


def _show(figure: Figure, height: int) -> None:
    Plot(figure=figure | {"layout": figure["layout"] | {"height": height}})


@solara.component_vue("templates/plot.vue")
def Plot(figure: Figure) -> None:
    """A figure that is redrawn in place. Solara's own FigurePlotly sends all of Plotly with each one, and lags."""
