"""The keys `clicks` and `snippet` of a habits file, and clicks simulated from them."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from metasearch_agents.core.compute import Bools, Floats
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.registry import create, resolve
from metasearch_agents.users.clicks import by_gain
from metasearch_agents.users.presets import preset
from metasearch_sim.offline.fitting.evidence import LoggedPages
from metasearch_sim.offline.fitting.intervals import around
from metasearch_sim.offline.fitting.population import PopulationModel
from metasearch_sim.offline.fitting.result import Fit, gain_labels

MOST_PAGES = 40_000
"""The most pages that the habits of clicking are fitted to. More would hardly narrow their intervals."""

_MOST_OF_A_QUERY = 2_000
_TYPICAL_PAGES = 20_000
_MOST_ROUNDS = 20


def sample(pages: LoggedPages, usable: Bools, draws: Draws, most: int = MOST_PAGES) -> LoggedPages:
    """Return about `most` of the usable pages: whole queries in a random order, each cut to its earliest pages."""
    rows = np.flatnonzero(usable)
    if len(rows) <= most:
        return pages[rows]
    rows = rows[np.argsort(draws.uniform(pages.queries[rows]), kind="stable")]
    opens = np.diff(pages.queries[rows], prepend=-1) != 0
    nth = np.arange(len(rows)) - np.flatnonzero(opens)[opens.cumsum() - 1]
    return pages[rows[nth < max(_MOST_OF_A_QUERY, most // opens.sum())][:most]]


def record(model: PopulationModel, pages: LoggedPages, clicks_per_page: float, found: Fit) -> None:
    """Record a fitted model as the habits `clicks` and `snippet`. Without grades, `pull` has the shape of `web`'s."""

    def put(name: str, labels: list[str] | None = None, within: tuple[float, float] = (0, 1)) -> None:
        estimate = around(model.values[name], model.errors[name], within)
        found.put(f"clicks.{name}", estimate[:, : len(labels or [""])], labels)

    knots, ranks = len(model.values["pull"]) - 1, range(1, pages.depth + 1)
    clicks: dict[str, Any] = {"kind": "dbn", "gamma": 1.0} if model.kind == "sdbn" else {"kind": model.kind}
    found.habits["clicks"] = clicks
    if model.kind == "pbm":
        put("examination", [f"rank {rank}" for rank in ranks])
    elif model.kind == "ubm":
        put("examination", [f"rank {rank}, distance {gap}" for rank in ranks for gap in range(1, rank + 1)])
        clicks["examination"] = [
            row.tolist() for row in np.split(np.array(clicks["examination"]), np.cumsum(ranks[:-1]))
        ]
    elif model.kind == "dcm":
        put("persistence", [f"rank {rank}" for rank in ranks[:-1] or ranks])
    else:
        put("satisfaction", gain_labels(knots))
    if model.kind == "dbn":
        put("gamma")

    if not knots:
        web = preset("web")
        clicks["pull"] = level(clicks | {"pull": web["clicks"]["pull"]}, web["snippet"], clicks_per_page, pages.shown)
        found.lack("snippet", why="the log has no grades")
        found.lack("clicks.pull", why="the log has no grades", instead="it is web's, set to the log's clicks a search")
        return
    if np.bincount(pages.pairs[pages.shown]).max() > 1:
        found.put("snippet", around(model.values["snippet"], model.errors["snippet"], (0, 10)))
    else:  # pull was fitted together with this value, so it needs it
        guess = found.habits["snippet"] = round(model.values["snippet"].item(), 4)
        found.lack(
            "snippet", why="no query showed a document twice", instead=f"{guess:.2g} is a guess that fits the pull"
        )
    put("pull", gain_labels(knots), (-20, 20))


def level(clicks: dict[str, Any], snippet: float, clicks_per_page: float, shown: Bools) -> list[float]:
    """Return a click model's pull, moved by the constant that gives so many clicks on pages of typical gains.

    `shown` says which places of some pages hold a result.
    """
    draws, depth = Draws.root(0).stream("typical"), shown.shape[1]
    shown = shown[np.arange(_TYPICAL_PAGES) * len(shown) // _TYPICAL_PAGES]
    gains = 0.9 * draws.stream("gains").uniform(_TYPICAL_PAGES, depth) ** 1.6  # as in the default world: a mean of 0.35
    logits = by_gain(clicks["pull"], gains) + snippet * draws.stream("snippets").normal(_TYPICAL_PAGES, depth)

    def excess(shift: float) -> float:
        return draw_clicks(clicks, gains, expit(logits + shift) * shown, draws).sum(axis=1).mean() - clicks_per_page

    least, most = -15.0, 15.0
    shift = brentq(excess, least, most, xtol=1e-3) if excess(most) > 0 else most
    return [round(each + shift, 3) for each in clicks["pull"]]


def simulate(
    model: PopulationModel, table: dict[str, Any], past: LoggedPages, pages: LoggedPages, draws: Draws
) -> Bools:
    """Return (rounds, pages, places) clicks by a model's recorded `table`, with snippets as the `past` pages suggest.

    A few pages are shown for several rounds, so that chance does not hide how the model behaves.
    """
    pairs = int(max(pages.pairs.max(), past.pairs.max(initial=0))) + 1
    (mean, spread), logits, gains = model.snippets(past, pairs).T, model.by_gain("pull", pages.gains), pages.gains
    if "satisfaction" in table:  # an ungraded result has its own, so each result's is passed in place of its gain
        table, gains = table | {"satisfaction": [0, 1]}, model.by_gain("satisfaction", gains)

    def clicks(own: Draws) -> Bools:
        snippets = model.values["snippet"] * (mean + spread * own.stream("snippets").normal(pairs))
        return draw_clicks(table, gains, expit(logits + snippets[pages.pairs]) * pages.shown, own)

    rounds = min(_TYPICAL_PAGES // len(pages), _MOST_ROUNDS)
    return np.stack([clicks(draws), *(clicks(draws.stream(number)) for number in range(1, rounds))])


def draw_clicks(table: dict[str, Any], gains: Floats, attractiveness: Floats, draws: Draws) -> Bools:
    """Return clicks drawn by the simulator's own click model."""
    attracted = draws.stream("attraction").uniform(*gains.shape) < attractiveness
    uniforms = draws.stream("examination").uniform(*gains.shape)
    return attracted & create("clicks", resolve("clicks", table)).examined(gains, attracted, uniforms)
