"""How figures look, and the kinds that several share: curves over time, marks, and heat maps.

A figure is a plain dict in Plotly's format, which is far quicker than its classes.
"""

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, TypeVar

import numpy as np

from metasearch_sim.reporting.runs import Scheduled
from metasearch_sim.reporting.wording import counted, cut, shortened, steps_in_words

T = TypeVar("T")
Figure = dict[str, Any]
Curve = Sequence[tuple[int, float, float | None, float | None]]
"""Each step, the mean there, and the ends of its interval."""
Cells = Mapping[tuple[Any, Any], float | None]
"""Numbers by their column and their row."""

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
"""Okabe and Ito's colours, which stay apart under colour blindness. Their yellow is too faint for a line."""

ABOUT_ZERO = {"colorscale": [[0, "#d55e00"], [0.5, "#f7f7f7"], [1, "#3d9bd5"]], "zmid": 0}
"""The colours of a heat map whose numbers have a sign."""

GREY = "#666666"
DIGITS = 4
"""Significant digits kept in a figure."""

NEGLIGIBLE = 1e-6
"""Anything smaller is the rounding error of single precision."""

MOST_EVENTS = 20
"""The earliest so many are marked on a figure."""

_FEW_STEPS = 15
_LABEL_WIDTH = 0.07
"""The share of the axis of steps that an event's label covers, on a phone."""
_LABEL_LENGTH = 34
_MOST_CELLS_WRITTEN = 200
_MOST_SETTINGS = 8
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


def axis_range(means: Sequence[float], ends: Sequence[float]) -> dict[str, Any]:
    """Return the `range` of an axis that shows every mean, and as much of their intervals as leaves them readable.

    An interval is followed for as far again as the means spread, but not below 0 or above 1 unless a mean is.
    """
    if not means:
        return {}
    least, most = min(means), max(means)
    reach = max(most - least, 0.1 * max(abs(least), abs(most)), 1e-3)
    floor, ceiling = least - reach, most + reach
    if least > 0:
        floor, ceiling = max(floor, 0), min(ceiling, 1) if most <= 1 else ceiling
    low, high = max(min([least, *ends]), floor), min(max([most, *ends]), ceiling)
    room = 0.05 * ((high - low) or reach)
    return {"range": [float(f"{limit:.6g}") for limit in (low - room, high + room)]}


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


def curves(series: Mapping[str, Curve], title: str, events: Sequence[Scheduled], about_zero: bool = False) -> Figure:
    """Draw each series as a line, over the band of its intervals. With `about_zero`, the axis has a line at 0.

    A series' place in the mapping decides its colour, even when an earlier one is empty.
    """
    names, drawn = shortened(series, 40), [(number, name) for number, name in enumerate(series) if series[name]]
    bands: list[dict[str, Any]] = []
    lines: list[dict[str, Any]] = []
    for number, name in drawn:
        style, (steps, means, _, _) = look(number), map(list, zip(*series[name], strict=True))
        common = {"type": "scatter", "name": inert(names[name], 400), "legendgroup": str(number)}
        mode = "lines+markers" if len(steps) <= _FEW_STEPS else "lines"
        lines.append(common | style | {"x": steps, "y": means, "mode": mode})
        if band := [point for point in series[name] if point[2] is not None]:
            along, _, lows, highs = map(list, zip(*band, strict=True))
            outline = {"x": along + along[::-1], "y": lows + highs[::-1], "showlegend": False, "hoverinfo": "skip"}
            opacity = round(min(0.18, 0.4 / len(drawn)), 3)  # many bands together must not hide the lines
            fill = {"mode": "none", "fill": "toself", "fillcolor": style["line"]["color"], "opacity": opacity}
            bands.append(common | outline | fill)
    shown = [mean for line in lines for mean in line["y"]] + [0] * about_zero
    scale = axis_range(shown, [end for band in bands for end in band["y"]])
    zero = {"zeroline": True, "zerolinecolor": GREY} if about_zero else {}
    figure = compose(bands + lines, yaxis=axis(title, **scale, **zero), showlegend=True, hovermode="x unified")
    return over_time(figure, max((line["x"][-1] for line in lines), default=1), events)


def marks(name: str, marker: dict[str, Any], points: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Return a trace of points. Each has `x`, `y` and `words`, and perhaps half an interval: `error_x`, `error_y`."""
    trace = {"type": "scatter", "mode": "markers", "name": inert(name, 400), "marker": marker}
    for side in "xy":
        trace[side] = [_plotted(point[side]) for point in points]
        if any(halves := [_plotted(point.get(f"error_{side}")) for point in points]):
            trace[f"error_{side}"] = {"array": halves, "color": marker["color"], "thickness": 1, "width": 0}
    words = (point["words"].splitlines() for point in points)
    return trace | {"hovertext": ["<br>".join(inert(line, 120) for line in lines) for lines in words]}


def heat_map(cells: Cells, columns: Sequence[Any], rows: Sequence[Any], title: str, **trace: Any) -> Figure:
    """Draw some cells in colour. `title` names their numbers. The caller adds the axes."""
    common = {
        "type": "heatmap",
        "x": list(map(_plotted, columns)),
        "y": list(map(_plotted, rows)),
        "z": [[_plotted(cells.get((column, row))) for column in columns] for row in rows],
        "colorscale": "Viridis",
        "colorbar": {"title": {"text": inert(title), "side": "right"}, "thickness": 12, "outlinewidth": 0},
        "textfont": {"size": 12},
        "hoverongaps": False,
        "hovertemplate": "%{y}, %{x}: %{z}" + "%{text}" * ("text" in trace) + "<extra></extra>",
    }
    return compose([common | trace])


def grid(cells: Cells, x: tuple[str, Sequence[str]], y: tuple[str, Sequence[str]], title: str, **trace: Any) -> Figure:
    """Draw a heat map of named rows and columns, with its numbers if they fit. An axis is a title and its names."""
    if len(x[1]) * len(y[1]) <= _MOST_CELLS_WRITTEN:
        largest = max((abs(value) for value in cells.values() if value), default=1)
        decimals = min(max(2 - math.floor(math.log10(largest)), 0), 6)  # three digits of the largest
        trace["texttemplate"] = f"%{{z:.{decimals}f}}" + "%{text}" * ("text" in trace)
    figure = heat_map(cells, x[1], y[1], title, xgap=1, ygap=1, **trace)
    figure["layout"] |= {"xaxis": named_axis(*x), "yaxis": named_axis(*y, autorange="reversed")}
    figure["layout"]["height"] = max(320, 110 + 26 * len(y[1]))
    return figure


def by_row(traces: list[dict[str, Any]], x: dict[str, Any], title: str, rows: Sequence[str], height: int) -> Figure:
    """Draw the `marks` that have any points, on named rows that are each `height` pixels, from the top down."""
    order = {"categoryarray": list(map(_plotted, rows)), "autorange": "reversed", "dtick": 1}
    y = named_axis(title, rows, **order) | {"showgrid": True}
    return compose([trace for trace in traces if trace["x"]], xaxis=x, yaxis=y, height=130 + height * len(rows))


def _plotted(value: Any) -> Any:
    """Return a name made inert, or a number without needless digits."""
    if isinstance(value, str):
        return inert(value, 400)
    return float(f"{value:.{DIGITS}g}") if isinstance(value, float) else value


def named_axis(title: str, names: Sequence[str], **more: Any) -> dict[str, Any]:
    """Return an axis of names. Long ones are shortened."""
    short = {inert(name, 400): inert(label, 400) for name, label in shortened(names, 40).items() if label != name}
    return axis(title, type="category", labelalias=short, showgrid=False, **more)


def over_time(figure: Figure, last: int, events: Sequence[Scheduled]) -> Figure:
    """Give a figure its axis of steps, on which a dotted line starts each event and a shade covers one that stops.

    Events that start close together share a label. The layout's `meta` has a sentence about each.
    """
    events = [event for event in events[:MOST_EVENTS] if event.start <= last]
    groups: list[list[Scheduled]] = []
    for event in events:
        if not groups or event.start - groups[-1][-1].start > _LABEL_WIDTH * last:
            groups.append([])
        groups[-1].append(event)
    upright = {"yref": "paper", "y0": 0, "y1": 1}
    shade = upright | {"type": "rect", "fillcolor": GREY, "opacity": 0.1, "line": {"width": 0}}
    line = upright | {"type": "line", "line": {"color": GREY, "dash": "dot", "width": 1.5}}
    figure["layout"] |= {
        "xaxis": axis("step (day)", rangemode="tozero", **({"dtick": 1} if last <= 8 else {})),
        "shapes": [shade | {"x0": each.start, "x1": min(each.stop, last)} for each in events if each.stop]
        + [line | {"x0": start, "x1": start} for start in dict.fromkeys(each.start for each in events)],
        "annotations": figure["layout"].get("annotations", []) + list(map(_label, groups)),
        "meta": {"notes": [event.sentence(_MOST_SETTINGS) for event in events]},
    }
    return figure


def _label(events: list[Scheduled]) -> dict[str, Any]:
    steps = steps_in_words(events[0].start, events[-1].start)
    names = ", ".join(event.label for event in events)
    if len(events) > 1 and len(steps + names) > _LABEL_LENGTH:
        names = counted(len(events), "event")
    place = {"x": events[-1].start, "yref": "paper", "y": 1, "xanchor": "left", "yanchor": "top", "textangle": -90}
    words = {"font": {"size": 11}, "bgcolor": "rgba(255,255,255,0.7)", "showarrow": False}
    return place | words | {"text": f"{steps}: {inert(names, _LABEL_LENGTH - len(steps))}"}
