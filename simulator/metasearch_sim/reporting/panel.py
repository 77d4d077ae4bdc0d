"""A figure, with the menus that choose what it shows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from metasearch_sim.reporting.charts import Figure
from metasearch_sim.reporting.runs import Runs

Menu = dict[Any, str]
"""Each value that can be chosen, and its words. The first is the default."""

ALL_USERS = "all users"

_BEST_KNOWN = ("ndcg", "profile_error", "shown_entropy", "interest_entropy", "interest_drift", "ndcg_initial")


@dataclass(frozen=True)
class Panel:
    """One figure of the report, with its title, caption and menus.

    Attributes:
        name: What `figure` calls it.
        menus: The choices for each keyword argument of `draw`.
        most: The most combinations of the menus that a report draws.
        hint: How to use it on a screen, which a printed caption leaves out.
        wide: Whether it takes the whole width of the page.
        flat: Whether it shows no change and no difference. Pages and papers leave it out, though `figure` draws it.
    """

    name: str
    title: str
    caption: str
    menus: dict[str, Menu]
    draw: Callable[..., Figure]
    most: int = 400
    hint: str = ""
    wide: bool = False
    flat: bool = False

    @property
    def defaults(self) -> dict[str, Any]:
        """The first entry of each menu."""
        return {name: next(iter(menu)) for name, menu in self.menus.items()}


def measure_menu(measures: Iterable[str], first: str = "", title: Callable[[str], str] = str) -> Menu:
    """Return a menu of columns under their titles: `first`, then the best known, then the others as given."""
    places = {name: place for place, name in enumerate(_BEST_KNOWN)} | {first: -1}
    return {name: title(name) for name in sorted(measures, key=lambda name: places.get(name, len(places)))}


def cohort_menu(cohorts: Iterable[str]) -> Menu:
    """Return a menu of all users together, which is None, and of each cohort if there are several."""
    each = {name: name for name in cohorts}
    return {None: ALL_USERS, **(each if len(each) > 1 else {})}


def run_menus(runs: Runs, table: str) -> dict[str, Menu]:
    """Return menus of the arms and the sweep points that have rows in a table, from the first contrast's arms."""
    found = runs.distinct(table, "arm", *runs.points[0])
    held, points = set(found["arm"]), {row[1:] for row in found.rows()}
    return {
        "arm": {arm: arm for arm in runs.leading_arms if arm in held},
        "point": {n: runs.in_words(point) for n, point in enumerate(runs.points) if tuple(point.values()) in points},
    }
