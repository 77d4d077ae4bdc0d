"""The page of `view`, around Mesa's controller. Importing this needs the `viz` extra."""

from collections.abc import Callable
from typing import Any

import solara
from mesa.visualization.solara_viz import ModelController
from mesa.visualization.utils import update_counter

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import REGISTRY
from metasearch_sim.live.viewer.watched import WatchedModel, adjusted, in_force, panels, settings
from metasearch_sim.model.access import Access
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.reporting.panel import Panel

_PAUSE = 300
"""Milliseconds between drawings while it plays."""


def page(config: Scenario, access: Access, title: str, measure: str) -> Any:
    """Return the Solara component that plays a scenario, with `measure` first. Each tab gets a model of its own."""

    @solara.component
    def Page() -> None:
        controls, interval = solara.use_reactive(settings(config)), solara.use_reactive(1)
        pause, threads = solara.use_reactive(_PAUSE), solara.use_reactive(False)
        arguments = {"config": config, "access": access, "controls": controls.value}
        model: solara.Reactive[WatchedModel] = solara.use_reactive(
            solara.use_memo(lambda: WatchedModel(config, access, {}), [])
        )
        try:
            adjusted(config, controls.value)
            problem = ""
        except InputError as error:
            arguments["controls"], problem = {}, f"{error} Until that is mended, Reset uses the scenario's settings."
        Frame(
            title=title,
            controls=controls.value,
            merges=sorted(REGISTRY["merge"]),
            problem=problem,
            event_set_control=lambda change: controls.set(controls.value | change),
            event_set_interval=interval.set,
            children=[
                ModelController(
                    model,
                    model_parameters=arguments,
                    play_interval=pause,
                    render_interval=interval,
                    use_threads=threads,
                ),
                Pictures(model.value, measure),
            ],
        )

    return Page


@solara.component
def Pictures(model: WatchedModel, measure: str) -> None:
    """Where the run stands, and its figures."""
    update_counter.get()
    solara.use_effect(lambda: model.close, [model])
    chosen: solara.Reactive[dict[str, dict[str, str]]] = solara.use_reactive({})

    def choose(choice: dict[str, str]) -> None:
        own = chosen.value.get(choice["panel"], {}) | {choice["menu"]: choice["value"]}
        chosen.set(chosen.value | {choice["panel"]: own})

    state = (
        "Press Step for one day, or ▶ to play." if not model.steps else "" if model.running else "The run has ended."
    )
    Figures(
        status=f"Step {model.steps} of {model.config.steps}. {state}",
        settings=in_force(model),
        panels=[_shown(panel, chosen.value.get(panel.name, {})) for panel in panels(model, measure)],
        event_choose=choose,
    )


def _shown(panel: Panel, chosen: dict[str, str]) -> dict[str, Any]:
    """Return a panel's figure for the reader's choices, and its menus that offer a choice."""
    choice = panel.defaults | {name: value for name, value in chosen.items() if value in panel.menus[name]}
    menus = {
        name: {"values": list(menu), "chosen": choice[name]} for name, menu in panel.menus.items() if len(menu) > 1
    }
    return {"name": panel.name, "title": panel.title, "menus": menus, "figure": panel.draw(**choice)}


@solara.component_vue("templates/frame.vue")
def Frame(
    title: str,
    controls: dict[str, Any],
    merges: list[str],
    problem: str,
    event_set_control: Callable[[dict[str, Any]], None],
    event_set_interval: Callable[[int], None],
    children: list[Any],
) -> None:
    """The title and the controls, with two children: the buttons and the pictures."""


@solara.component_vue("templates/figures.vue")
def Figures(
    status: str, settings: str, panels: list[dict[str, Any]], event_choose: Callable[[dict[str, str]], None]
) -> None:
    """Figures that are redrawn in place. Solara's own FigurePlotly sends all of Plotly with each one, and lags."""
