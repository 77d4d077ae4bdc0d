"""How every figure looks. A figure is a plain dict in Plotly's format, which is far quicker than its classes."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any, TypeVar

import numpy as np

from metasearch_sim.reporting.wording import cut

T = TypeVar("T")
Figure = dict[str, Any]

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
"""Okabe and Ito's colours, which stay apart under colour blindness. Their yellow is too faint for a line."""

GREY = "#666666"
DIGITS = 4
"""Significant digits kept in a figure."""

NEGLIGIBLE = 1e-6
"""Anything smaller is the rounding error of single precision."""

_DASHES = ("solid", "dash", "dot", "dashdot")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross")


def inert(text: object, most: int = 80) -> str:
    """Return a label, cut to `most` characters, that Plotly shows as it is and never reads as HTML or TeX."""
    return escape(cut(str(text), most), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def look(number: int) -> dict[str, Any]:
    """Return the line and marker of a figure's nth series. Past the last colour, the dashes change."""
    lap, place = divmod(number, len(COLOURS))
    return {
        "line": {"color": COLOURS[place], "dash": _DASHES[lap % len(_DASHES)], "width": 2},
        "marker": {"color": COLOURS[place], "symbol": _SYMBOLS[number % len(_SYMBOLS)], "size": 8},
    }


def axis(title: str, **more: Any) -> dict[str, Any]:
    """Return a labelled axis."""
    plain = {"automargin": True, "gridcolor": "#e8e8e8", "linecolor": "#999999", "zeroline": False}
    return {"title": {"text": inert(title), "standoff": 8, "font": {"size": 13}}, **plain, **more}


def axis_range(means: Iterable[float | None], ends: Iterable[float | None]) -> dict[str, Any]:
    """Return the `range` of an axis that shows every mean, and as much of their intervals as leaves them readable.

    An interval is followed for as far again as the means spread, but not below 0 or above 1 unless a mean is.
    """
    known = [mean for mean in means if mean is not None]
    if not known:
        return {}
    least, most = min(known), max(known)
    reach = max(most - least, 0.1 * max(abs(least), abs(most)), 1e-3)
    floor, ceiling = least - reach, most + reach
    if least > 0:
        floor, ceiling = max(floor, 0), min(ceiling, 1) if most <= 1 else ceiling
    shown = [least, most, *(min(max(end, floor), ceiling) for end in ends if end is not None)]
    room = 0.05 * ((max(shown) - min(shown)) or reach)
    return {"range": [float(f"{limit:.6g}") for limit in (min(shown) - room, max(shown) + room)]}


def compose(traces: list[dict[str, Any]], **layout: Any) -> Figure:
    """Return a figure of some traces, in the common layout."""
    common = {
        "height": 340,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#222222"},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
        "hoverlabel": {"namelength": -1},
    }
    if not traces:
        note = {"text": "Nothing was logged for this choice.", "showarrow": False, "xref": "paper", "yref": "paper"}
        layout |= {"annotations": [note | {"x": 0.5, "y": 0.5}]}
    return {"data": traces, "layout": common | layout}


def spaced(items: Sequence[T], most: int) -> list[T]:
    """Return at most `most` of some items, evenly spaced from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(most, len(items))).round()
    return [items[int(place)] for place in places]
