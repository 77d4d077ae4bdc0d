"""What each person in a log looked at first on each of their active days."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.draws import Draws
from metasearch_sim.formats.clicks.log import note
from metasearch_sim.formats.corpus import tidy_categories
from metasearch_sim.formats.tables import per_value


@dataclass(frozen=True)
class Visits:
    """One visit for each user and day on which they were active, in the order of the users and then of the days.

    Attributes:
        users: Numbered from 0, without gaps.
        categories: Each visit's place in `names`.
        names: The categories, as paths such as `Sport/Tennis`.
    """

    name: str
    users: Ints
    days: Ints
    categories: Ints
    names: list[str]


def first_visits(name: str, rows: pl.DataFrame) -> Visits | None:
    """Return the visits in a log's typed rows, of which only the clicked count, or None if there is none.

    Rows that have the same time, and no search or rank to order them, come in a random order. So it does not matter
    how a file was sorted. Of several arms or replicates, only the first is read, as each has a world of its own.
    """
    if not ({"user", "category"} <= set(rows.columns) and {"time", "day"} & set(rows.columns)):
        return None
    rows = rows.filter(True, *(pl.col(each) == pl.first(each) for each in ("arm", "replicate") if each in rows))
    rows = rows.filter("clicked") if "clicked" in rows else rows
    paths = per_value(rows["category"], lambda text: tidy_categories(text.to_frame(), None, "/")["category"])
    if (known := rows.with_columns(paths).drop_nulls(["user", "category"])).is_empty():
        return None
    if lost := len(rows) - len(known):
        note(f"{name}: {lost:,} of {len(rows):,} visits lack a user or a category, so they tell nothing of interests.")
    users, categories = (
        per_value(known[each], lambda text: text.rank("dense") - 1).to_numpy() for each in ("user", "category")
    )
    dates = (known["time"].dt.date().to_physical() if "time" in known else known["day"]).to_numpy()
    days = dates - dates.min() + 1
    lots = Draws.root(0).uniform(users.astype(np.int64) << 32 | days, categories)
    order = [each for each in ("time", "search", "rank") if each in known]
    table = known.select(*order, user=users, day=days, category=categories, lot=lots)
    table = table.sort("user", "day", *order, "lot").filter(pl.struct("user", "day").is_first_distinct())
    names = known["category"].unique().cast(pl.String).sort().to_list()
    users, days, categories = (table[each].to_numpy().astype(np.int32) for each in ("user", "day", "category"))
    return Visits(name, users, days, categories, names)
