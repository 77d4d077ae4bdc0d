"""Drawing as many combinations of each figure's menus as fit in a page of bounded size."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

from jinja2.utils import htmlsafe_json_dumps

from metasearch_sim.reporting.panel import Menu, Panel
from metasearch_sim.reporting.style import spaced

BYTES = 4_400_000
"""For all figures together. With Plotly's own 4.7 MB, a page stays under 10 MB."""

_PRIORITY = {"measure": 8, "arm": 4, "replicate": 0.25}
"""How many entries these menus keep for each entry that any other keeps."""
_LEAST = {"arm": 2}
"""The featured arm and the baseline are always offered."""


@dataclass(frozen=True)
class Variants:
    """A panel, the entries of its menus that were drawn, and the JSON of each combination of them."""

    panel: Panel
    menus: dict[str, Menu]
    figures: list[str]


def draw_all(panels: list[Panel], room: int = BYTES) -> list[Variants]:
    """Return the panels' figures, in about `room` bytes. The room that small panels do not need goes to the others."""
    drawers = [_Drawer(panel) for panel in panels]
    drawn = {}
    for done, drawer in enumerate(sorted(drawers, key=_Drawer.wanted_bytes)):
        drawn[drawer] = drawer.within(room // (len(drawers) - done))
        room -= sum(map(len, drawn[drawer].figures))
    return [drawn[drawer] for drawer in drawers]


class _Drawer:
    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        self._drawn: dict[tuple[Any, ...], str] = {}

    def wanted_bytes(self) -> int:
        """Return the bytes that all its figures would take, estimated from the first."""
        choices = list(product(*_shortened(self.panel.menus, self.panel.most).values()))
        return len(self._json(choices[0])) * len(choices)

    def within(self, room: int) -> Variants:
        """Return as many of its figures as fit in `room` bytes, and at least one."""
        most = self.panel.most
        while True:
            menus = _shortened(self.panel.menus, most)
            choices = list(product(*menus.values()))
            sizes = (len(self._json(choice)) for choice in choices)
            too_large = next((size for size in sizes if size * len(choices) > room), None)
            if too_large is None or most == 1:
                return Variants(self.panel, menus, [self._json(choice) for choice in choices])
            most = max(min(room // too_large, most - 1), 1)

    def _json(self, choice: tuple[Any, ...]) -> str:
        if choice not in self._drawn:
            figure = self.panel.draw(**dict(zip(self.panel.menus, choice, strict=True)))
            self._drawn[choice] = htmlsafe_json_dumps(figure, separators=(",", ":"), allow_nan=False)
        return self._drawn[choice]


def _shortened(menus: dict[str, Menu], most: int) -> dict[str, Menu]:
    """Cut menus down to `most` combinations. Measures, arms and replicates go from the end, others evenly."""
    lengths = {name: len(menu) for name, menu in menus.items()}
    while math.prod(lengths.values()) > most and (long := [n for n in lengths if lengths[n] > _LEAST.get(n, 1)]):
        lengths[max(long, key=lambda name: (lengths[name] - 1) / _PRIORITY.get(name, 1))] -= 1
    entries = {name: list(menu.items()) for name, menu in menus.items()}
    return {
        name: dict(own[: lengths[name]] if name in _PRIORITY else spaced(own, lengths[name]))
        for name, own in entries.items()
    }
