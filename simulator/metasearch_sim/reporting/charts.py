"""The kinds of chart that several figures use: curves over time, and heat maps."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from metasearch_sim.reporting.style import GREY, Figure, axis, compose, inert, look

Events = Mapping[str, tuple[int, int | None]]
"""Each event's first step, and the first on which it no longer holds, by its label."""

_FEW_STEPS = 15
_MOST_EVENTS = 20
_MOST_CELLS_WRITTEN = 200


def curves(series: Mapping[str, pl.DataFrame], title: str, events: Events) -> Figure:
    """Draw each series' `mean` by `step`, over its band if it has `low` and `high`.

    A series' place in the mapping decides its colour, even when an earlier one is empty.
    """
    bands: list[dict[str, Any]] = []
    lines: list[dict[str, Any]] = []
    for number, (name, rows) in enumerate(series.items()):
        style, steps = look(number), rows["step"].to_list()
        common = {"type": "scatter", "name": inert(name, 40), "legendgroup": str(number)}
        if "low" in rows and rows["low"].count():
            band = rows.drop_nulls("low") if rows["low"].has_nulls() else rows
            along = band["step"].to_list()
            outline = {"x": along + along[::-1], "y": band["low"].to_list() + band["high"].to_list()[::-1]}
            fill = {"mode": "none", "fill": "toself", "fillcolor": style["line"]["color"], "opacity": 0.18}
            bands.append(common | outline | fill | {"showlegend": False, "hoverinfo": "skip"})
        if steps:
            mode = "lines+markers" if len(steps) <= _FEW_STEPS else "lines"
            lines.append(common | style | {"x": steps, "y": rows["mean"].to_list(), "mode": mode})
    figure = compose(bands + lines, yaxis=axis(title), showlegend=True, hovermode="x unified")
    return over_time(figure, max((line["x"][-1] for line in lines), default=1), events)


def heat_map(cells: Sequence[Sequence[float | None]], rows: Sequence[Any], title: str, **trace: Any) -> Figure:
    """Draw a grid of numbers, with the first of its named rows at the top. `title` names the numbers."""
    colours = {"title": {"text": inert(title), "side": "right"}, "thickness": 12, "outlinewidth": 0}
    common = {"type": "heatmap", "colorscale": "Viridis", "colorbar": colours, "hoverongaps": False}
    hover = {"hovertemplate": "%{y}, %{x}: %{z}<extra></extra>"}
    return compose(
        [common | hover | {"z": cells, "y": [inert(row, 400) for row in rows]} | trace],
        height=max(320, 110 + 26 * len(rows)),
    )


def grid(
    cells: Mapping[tuple[Any, Any], float | None],
    x: tuple[str, Sequence[Any]],
    y: tuple[str, Sequence[Any]],
    title: str,
    **trace: Any,
) -> Figure:
    """Draw `cells[column, row]` as a heat map, with its numbers if they fit. An axis is a title and its values."""
    figure = heat_map(
        [[cells.get((column, row)) for column in x[1]] for row in y[1]],
        y[1],
        title,
        **{"x": [inert(column, 400) for column in x[1]], "xgap": 1, "ygap": 1} | trace,
    )
    if len(x[1]) * len(y[1]) <= _MOST_CELLS_WRITTEN:
        figure["data"][0].setdefault("texttemplate", "%{z:.3~r}")
    else:
        figure["data"][0].pop("texttemplate", None)
    figure["layout"] |= {"xaxis": named_axis(*x), "yaxis": named_axis(*y, autorange="reversed")}
    return figure


def named_axis(title: str, names: Sequence[Any], **more: Any) -> dict[str, Any]:
    """Return an axis of names, or of numbers that are to be evenly spaced. Long names are shortened."""
    short = {inert(name, 400): inert(name, 28) for name in names if len(str(name)) > 28}
    return axis(title, type="category", labelalias=short, showgrid=False, **more)


def over_time(figure: Figure, last: int, events: Events) -> Figure:
    """Give a figure its axis of steps, on which a dotted line starts each event and a shade covers one that stops."""
    starts: dict[int, list[str]] = {}
    shapes: list[dict[str, Any]] = []
    upright = {"yref": "paper", "y0": 0, "y1": 1}
    for label, (start, stop) in list(events.items())[:_MOST_EVENTS]:
        if start <= last:
            starts.setdefault(start, []).append(label)
            if stop:
                shade = {"type": "rect", "fillcolor": GREY, "opacity": 0.1, "line": {"width": 0}}
                shapes.append(upright | shade | {"x0": start, "x1": min(stop, last)})
    line = {"type": "line", "line": {"color": GREY, "dash": "dot", "width": 1.5}}
    note = {"yref": "paper", "y": 1, "xanchor": "left", "yanchor": "top", "textangle": -90, "showarrow": False}
    words = {"font": {"size": 11}, "bgcolor": "rgba(255,255,255,0.7)"}
    figure["layout"] |= {
        "xaxis": axis("step (day)", rangemode="tozero", **({"dtick": 1} if last <= 8 else {})),
        "shapes": shapes + [upright | line | {"x0": start, "x1": start} for start in starts],
        "annotations": figure["layout"].get("annotations", [])
        + [note | words | {"x": start, "text": inert(", ".join(labels), 44)} for start, labels in starts.items()],
    }
    return figure
