"""The page of `view`, around Mesa's controller. Importing this needs the `viz` extra."""

from collections.abc import Callable
from typing import Any

import solara
from mesa.visualization.solara_viz import ModelController
from mesa.visualization.utils import update_counter

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import REGISTRY
from metasearch_sim.live.viewer.pairs import Pair
from metasearch_sim.live.viewer.watched import Watched, adjusted, in_force, panels, settings
from metasearch_sim.model.access import Access
from metasearch_sim.reporting.panel import Panel
from metasearch_sim.reporting.runs import in_words

_PAUSE = 300
"""Milliseconds between drawings while it plays."""


def page(name: str, pairs: dict[str, Pair], access: Access) -> Any:
    """Return the Solara component that plays a study's arms, opening on the first. Each tab gets its own models."""

    @solara.component
    def Page() -> None:
        arm, interval = solara.use_reactive(next(iter(pairs))), solara.use_reactive(1)
        pause, threads = solara.use_reactive(_PAUSE), solara.use_reactive(False)
        sides, measure, point = pairs[arm.value]
        config = next(iter(sides.values()))
        controls = solara.use_reactive(dict[str, Any]())
        model = solara.use_memo(lambda: solara.reactive(Watched(sides, access, {})), [arm.value])
        arguments = {"sides": sides, "access": access, "controls": controls.value}
        try:
            adjusted(config, controls.value)
            problem = ""
        except InputError as error:
            arguments["controls"], problem = {}, f"{error} Until that is mended, Reset uses the scenario's settings."

        def choose_arm(chosen: str) -> None:
            if chosen in pairs:
                arm.set(chosen)
                controls.set({})

        title = f"{name}: {' beside '.join(sides)}"
        Frame(
            title=title,
            description=config.description + f" Shown at {in_words(point)}." * bool(point),
            arm=arm.value,
            arms=list(pairs),
            controls=settings(config),
            merges=sorted(REGISTRY["merge"]),
            problem=problem,
            event_choose_arm=choose_arm,
            event_set_control=lambda change: controls.set(controls.value | change),
            event_set_interval=interval.set,
            children=[
                ModelController(
                    model,
                    model_parameters=arguments,
                    play_interval=pause,
                    render_interval=interval,
                    use_threads=threads,
                ).key(f"buttons of {arm.value}"),
                Pictures(model.value, measure).key(f"pictures of {arm.value}"),
                solara.Title(title),
            ],
        )

    return Page


@solara.component
def Pictures(watched: Watched, measure: str) -> None:
    """Where the run stands, and its figures."""
    update_counter.get()
    solara.use_effect(lambda: watched.close, [watched])
    model = watched.models[watched.arm]
    chosen = solara.use_reactive(dict[tuple[str, str], str]())
    state = "Press Step for one day, or ▶ to play." if not model.steps else "The run has ended." * (not model.running)
    Figures(
        status=f"Step {model.steps} of {model.config.steps}, in one replicate. {state}",
        settings=[f"{arm}: {each.config.about} In force: {in_force(each)}" for arm, each in watched.models.items()],
        panels=[_shown(panel, chosen.value) for panel in panels(watched, measure)],
        event_choose=lambda choice: chosen.set(chosen.value | {(choice["panel"], choice["menu"]): choice["value"]}),
    )


def _shown(panel: Panel, chosen: dict[tuple[str, str], str]) -> dict[str, Any]:
    """Return a panel's figure and those of its menus that offer a choice. `chosen` is by panel and menu."""
    own = {menu: value for (name, menu), value in chosen.items() if name == panel.name and value in panel.menus[menu]}
    choice = panel.defaults | own
    menus = {
        name: {"values": list(menu.items()), "chosen": choice[name]}
        for name, menu in panel.menus.items()
        if len(menu) > 1
    }
    return {"name": panel.name, "title": panel.title, "menus": menus, "figure": panel.draw(**choice)}


@solara.component_vue("templates/frame.vue")
def Frame(
    title: str,
    description: str,
    arm: str,
    arms: list[str],
    controls: dict[str, Any],
    merges: list[str],
    problem: str,
    event_choose_arm: Callable[[str], None],
    event_set_control: Callable[[dict[str, Any]], None],
    event_set_interval: Callable[[int], None],
    children: list[Any],
) -> None:
    """The title and the controls, with three children: the buttons, the pictures and the tab's title."""


@solara.component_vue("templates/figures.vue")
def Figures(
    status: str, settings: list[str], panels: list[dict[str, Any]], event_choose: Callable[[dict[str, str]], None]
) -> None:
    """Figures that are redrawn in place. Solara's own FigurePlotly sends all of Plotly with each one, and lags."""
