"""The report's figures in matplotlib, at the width of a journal's column. Importing this needs the `paper` extra.

A figure arrives as the report has it, so its numbers are never worked out twice.
"""

import re
import textwrap
from functools import partial
from html import unescape
from io import BytesIO
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap
from matplotlib.figure import Figure as Canvas
from matplotlib.font_manager import get_font_names
from matplotlib.patches import Patch, Wedge
from matplotlib.ticker import MaxNLocator

from metasearch_sim.reporting.charts import GREY, Figure

COLUMN = 3.3
"""Inches. The columns of ACM's and IEEE's templates are no narrower."""

_FONTS = ("DejaVu Sans", "Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "WenQuanYi Zen Hei")
_POINTS = 7
_STYLE = {
    "font.size": _POINTS,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "",
}
_fill = partial(textwrap.fill, break_long_words=False)
_DASHES = {"solid": "-", "dash": "--", "dot": ":", "dashdot": "-."}
_SYMBOLS = {"circle": "o", "square": "s", "diamond": "D", "triangle-up": "^", "cross": "P", "x": "X"}
_MOST_COLUMNS_WRITTEN = 5

Trace = dict[str, Any]


def drawn(figure: Figure, **creators: str) -> list[bytes]:
    """Return a figure's file in each format that is named, `pdf` or `svg`, with that creator in its metadata."""
    fonts = [font for font in _FONTS if font in get_font_names()]
    with mpl.rc_context(_STYLE | {"font.family": [*fonts, "sans-serif"]}):  # type: ignore[arg-type]
        canvas = Canvas((COLUMN, max(2.3, figure["layout"]["height"] / 170)), layout="constrained")
        kind = figure["data"][0]["type"]
        key = _trees(canvas, figure) if kind == "sunburst" else _chart(canvas.subplots(), figure)
        if key:
            columns = max(1, min(3, 54 // (max(len(name) for name in key) + 7)))
            canvas.set_figheight(canvas.get_figheight() + 0.14 * -(-len(key) // columns))
            canvas.legend(key.values(), key, loc="outside lower center", ncols=columns, frameon=False, columnspacing=1)
        files = []
        for suffix, creator in creators.items():
            date = "CreationDate" if suffix == "pdf" else "Date"
            canvas.savefig(file := BytesIO(), format=suffix, metadata={"Creator": creator, date: None})
            files.append(file.getvalue())
    return files


def _chart(axes: Axes, figure: Figure) -> dict[str, Any]:
    """Draw curves, marks or a heat map, and return the legend's entries."""
    layout, key = figure["layout"], {}
    names = {side: _categories(figure, side) for side in "xy"}
    for trace in figure["data"]:
        x, y = (np.array([names[side].get(at, at) for at in trace[side]], float) for side in "xy")
        if trace["type"] == "heatmap":
            _heat_map(axes, trace, x, y)
        elif trace.get("fill"):
            axes.fill(x, y, color=trace["fillcolor"], alpha=trace["opacity"], linewidth=0)
        else:
            key[_plain(trace["name"])] = _series(axes, trace, x, y)
    for side, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        own = layout[f"{side}axis"]
        axis.set_label_text(_fill(_plain(own["title"]["text"]), 44 if side == "x" else 34))
        if names[side]:
            labels = [_fill(_plain(own.get("labelalias", {}).get(name, name)), 26) for name in names[side]]
            slanted = side == "x" and len(labels) * max(map(len, labels)) > 30
            turn: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
            axis.set_ticks(range(len(labels)), labels, **turn)
            axes.set(**{f"{side}lim": (-0.5, len(labels) - 0.5)})
        else:
            whole = all(isinstance(at, int) for trace in figure["data"] for at in trace[side])
            axis.set_major_locator(MaxNLocator(4 if names["y"] else 6, integer=whole, steps=[1, 2, 5, 10]))
        if own.get("showgrid", True) and figure["data"][0]["type"] != "heatmap":
            axis.grid(color=own["gridcolor"], linewidth=0.5)
        if own["zeroline"]:
            (axes.axvline if side == "x" else axes.axhline)(0, color=GREY, linewidth=0.7)
        if "range" in own:
            axes.set(**{f"{side}lim": own["range"]})
        axis.set_inverted(own.get("autorange") == "reversed")
    for shape in layout.get("shapes", []):
        if shape["type"] == "rect":
            axes.axvspan(shape["x0"], shape["x1"], color=shape["fillcolor"], alpha=shape["opacity"], linewidth=0)
        else:
            axes.axvline(shape["x0"], color=GREY, linestyle=":", linewidth=0.8)
    for note in layout.get("annotations", []):
        place = {"xycoords": axes.get_xaxis_transform(), "xytext": (2, 0), "textcoords": "offset points"}
        axes.annotate(_plain(note["text"]), (note["x"], 1), rotation=90, va="top", **place)  # type: ignore[arg-type]
    return key


def _categories(figure: Figure, side: str) -> dict[str, int]:
    """Return the place of each name along an axis, or nothing if it is an axis of numbers."""
    axis = figure["layout"][f"{side}axis"]
    if axis.get("type") != "category":
        return {}
    names = axis.get("categoryarray") or [name for trace in figure["data"] for name in trace[side]]
    return {name: place for place, name in enumerate(dict.fromkeys(names))}


def _series(axes: Axes, trace: Trace, x: Any, y: Any) -> Any:
    marker, mode = trace["marker"], trace["mode"]
    errors = {
        f"{side}err": np.array(trace[f"error_{side}"]["array"], float) for side in "xy" if f"error_{side}" in trace
    }
    return axes.errorbar(
        x,
        y,
        color=marker["color"],
        linestyle=_DASHES[trace["line"]["dash"]] if "lines" in mode else "none",
        linewidth=1.1,
        elinewidth=0.6,
        marker=_SYMBOLS[marker.get("symbol", "circle")] if "markers" in mode else "none",
        markersize=0.4 * marker["size"],
        **errors,  # type: ignore[arg-type]
    )[0]


def _heat_map(axes: Axes, trace: Trace, x: Any, y: Any) -> None:
    cells, scale = np.array(trace["z"], float), trace["colorscale"]
    colours = scale.lower() if isinstance(scale, str) else LinearSegmentedColormap.from_list("", scale)
    mesh = axes.pcolormesh(_edges(x), _edges(y), cells, cmap=colours, norm=CenteredNorm() if "zmid" in trace else None)
    axes.figure.colorbar(mesh, location="top", aspect=30, label=_plain(trace["colorbar"]["title"]["text"]))
    digits = re.search(r"%\{z:(.*?)\}", trace.get("texttemplate", ""))
    for (row, column), value in np.ndenumerate(cells):
        text = format(value, digits[1]) if digits and len(x) <= _MOST_COLUMNS_WRITTEN else ""
        text += trace["text"][row][column] if "text" in trace else ""
        if text and np.isfinite(value):
            ink = _ink_on(mesh.cmap(mesh.norm(value)))
            axes.text(x[column], y[row], text, ha="center", va="center", color=ink)


def _edges(centres: Any) -> Any:
    halves = np.diff(centres) / 2 if len(centres) > 1 else np.array([0.5])
    return np.append(centres[0] - halves[0], centres + np.append(halves, halves[-1])[: len(centres)])


def _trees(canvas: Canvas, figure: Figure) -> dict[str, Any]:
    """Draw sunbursts one above the other, and return the legend's entries."""
    layout = figure["layout"]
    canvas.set_figheight(0.9 * COLUMN * len(figure["data"]))
    for axes, trace in zip(canvas.subplots(len(figure["data"])), figure["data"], strict=True):
        _sunburst(axes, trace, layout["sunburstcolorway"])
    return {_plain(shape["name"]): Patch(color=shape["fillcolor"]) for shape in layout["shapes"]}


def _sunburst(axes: Axes, trace: Trace, fills: tuple[str, ...]) -> None:
    """Draw each node as a wedge in its top branch's colour, with its name if that fits. Parents precede children."""
    parents = [trace["ids"].index(parent) if parent else -1 for parent in trace["parents"]]
    angles, depths = 360 * np.array(trace["values"]), np.zeros(len(parents), int)
    for node in range(len(parents) - 1, 0, -1):
        angles[parents[node]] += angles[node]
    for node in range(1, len(parents)):
        depths[node] = depths[parents[node]] + 1
    rings = depths.max() + 0.8
    ring = 72 * 0.43 * COLUMN / rings  # its thickness in points
    colours: dict[int, str] = {}
    starts, tops = {0: 0.0}, np.flatnonzero(depths == 1).tolist()
    for node, parent in list(enumerate(parents))[1:]:
        start = starts[node] = starts[parent]
        starts[parent] += angles[node]
        colours[node] = colours[parent] if parent else fills[tops.index(node) % len(fills)]
        if not angles[node]:
            continue
        radius, middle, label = depths[node] + 0.3, start + angles[node] / 2, _plain(trace["labels"][node])
        edge = {"edgecolor": "white", "linewidth": 0.5}
        axes.add_patch(Wedge((0, 0), radius + 0.5, start, start + angles[node], width=1, fc=colours[node], **edge))
        arc, length = ring * radius * np.radians(min(angles[node], 100)), 0.58 * _POINTS * len(label)
        along = length < 0.9 * arc and length < 1.7 * ring * np.sqrt(radius)
        if along or (length < ring and arc > 1.3 * _POINTS):
            turn = (middle + 90 * along + 90) % 180 - 90
            x, y = radius * np.cos(np.radians(middle)), radius * np.sin(np.radians(middle))
            axes.text(x, y, label, rotation=turn, ha="center", va="center", color=_ink_on(colours[node]))
    axes.text(0, 0, _plain(trace["labels"][0]), ha="center", va="center", weight="bold")
    axes.set(xlim=(-rings, rings), ylim=(-rings, rings), aspect="equal")
    axes.set_axis_off()


def _ink_on(colour: Any) -> str:
    return "black" if np.dot(mpl.colors.to_rgb(colour), (0.3, 0.59, 0.11)) > 0.42 else "white"


def _plain(label: str) -> str:
    """Undo `charts.inert`, and drop Plotly's markup."""
    return unescape(re.sub("<.*?>", "", label.replace("<br>", " ")))
