"""Logs with a row for each search, which lists its results and its clicks."""

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.clicks.columns import CLICK_ROLES, FLAGS, PER_RESULT, counts_from_zero
from metasearch_sim.formats.tables import LINE, Source, named, per_value, refuse_rows

LISTING = "#listing"
"""A column of `unpacked`, which is equal only for searches that list the same results."""

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_FLAGS = {"0": 0, "1": 1, "0.0": 0, "1.0": 1} | FLAGS


def unpacked(source: Source, searches: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each result, given the categorical columns of a log with `results`.

    The clicks are a flag for each result, the documents clicked or their ranks. Any of `PER_RESULT` has a value
    for each result, or for each click. A search with no results is left out.
    """
    name = next((name for name in ("clicked_ranks", "clicks", "clicked") if name in searches), None)
    if name is None:
        raise InputError(f"{named(source)} lists each search's results, but the column 'clicks' is missing.")
    separator, others = _separator(searches["results"]), [each for each in PER_RESULT if each in searches]
    titles = {"doc": "results", "clicks": name} | {each: each for each in others}
    lists = searches.select(LINE, **{new: items(searches[old], separator) for new, old in titles.items()})
    lists = lists.with_columns(size=pl.col("doc").list.len()).with_row_index("row")
    rows = _exploded(lists, "doc", "place")
    clicks = _clicks(source, lists, rows, name == "clicked_ranks")
    rows = rows.join(clicks.unique(["row", "place"], keep="first"), ["row", "place"], "left", maintain_order="left")
    for each in others:
        count, clicked = lists[each].list.len(), pl.Series(np.bincount(clicks["row"], minlength=len(lists)))
        message = f"'{each}' needs a value for each result, or for each click."
        refuse_rows(source, lists, (count != lists["size"]) & (count > 0) & (count != clicked), message)
        rows = rows.with_columns(at=pl.when((count == lists["size"])[rows["row"]]).then("place").otherwise("nth"))
        rows = rows.join(_exploded(lists, each, "at"), ["row", "at"], "left", maintain_order="left")
    pages = searches.drop("results", *CLICK_ROLES, *others, strict=False)
    pages = pages.with_columns(lists["doc"].to_physical().hash().alias(LISTING))[rows["row"]]
    return pages.with_columns(*rows.select("doc", *others), rank=rows["place"] + 1, clicked=rows["nth"].is_not_null())


def _exploded(lists: pl.DataFrame, column: str, place: str) -> pl.DataFrame:
    """Return each item of a column of lists, with its `row` and its place in its list, from 0."""
    count = pl.col(column).list.len()
    filled = lists.select("row", column, pl.int_ranges(count, dtype=pl.Int32).alias(place)).filter(count > 0)
    return filled.explode(column, place)


def _separator(lists: pl.Series) -> str:
    """Return what parts the items of some lists: a tab if there is one, or else the commonest usual sign."""
    text = lists.head(10_000).cast(pl.String).str.join().item()
    return "\t" if "\t" in text else max("|;, ", key=text.count)


def items(column: pl.Series, separator: str = "") -> pl.Series:
    """Cut text such as `a b`, `a|b`, `[1, 2]` or `["a", "b"]` into lists of categorical values."""
    text, item = column.cast(pl.String).fill_null(""), pl.element()
    separator = separator or _separator(text)
    bracketed = text.str.contains(r"(?s)^[\[({].*[\])}]$")
    text = text.str.slice(1).str.head(-1).zip_with(bracketed, text)
    if text.str.contains(r"^[\d\s.,;|]*$").all() and not text.str.contains(separator, literal=True).any():
        separator = _separator(text) if separator != "\t" else separator
    quoted = separator != "\t" and (bracketed & text.str.contains("^\\s*[\"']")).any()
    if quoted:
        items = text.str.extract_all(_QUOTED).list.eval(item.str.slice(1).str.head(-1).str.replace_all(r"\\(.)", "$1"))
    elif separator == " ":
        items = text.str.extract_all(r"\S+")
    else:
        items = text.replace("", None).str.split(separator).list.eval(item.str.strip_chars().replace("", None))
    return items.fill_null([]).cast(pl.List(pl.Categorical)).alias(column.name)


def _clicks(source: Source, lists: pl.DataFrame, shown: pl.DataFrame, are_ranks: bool) -> pl.DataFrame:
    """Return each click's `row`, its result's `place` and its own, `nth`, whichever way the whole column gives them."""
    sizes, counts, clicks = lists["size"], lists["clicks"].list.len(), _exploded(lists, "clicks", "nth")
    flags = per_value(clicks["clicks"], lambda text: text.str.to_lowercase().replace_strict(_FLAGS, default=-1))
    if not are_ranks and (flags >= 0).all() and (counts == sizes).sum() >= (counts > 0).sum() / 2:
        refuse_rows(source, lists, (counts > 0) & (counts != sizes), "there is not one click flag for each result.")
        return clicks.filter(flags == 1).select("row", place="nth", nth=pl.row_index().over("row").cast(pl.Int32))
    clicks = clicks.join(shown.rename({"doc": "clicks"}), ["row", "clicks"], "left", maintain_order="left_right")
    clicks = clicks.unique(["row", "nth"], keep="first", maintain_order=True)
    ranks, by_doc = clicks["clicks"].cast(pl.String).cast(pl.Float64, strict=False), clicks["place"]
    by_rank = (ranks - int(not counts_from_zero(ranks))).cast(pl.Int32, strict=False)
    by_rank = by_rank.set((by_rank < 0) | (by_rank >= sizes[clicks["row"]]) | (ranks % 1 != 0), None)
    if not (are_ranks or by_rank.has_nulls() or by_doc.has_nulls() or by_rank.equals(by_doc)):
        raise InputError(
            f"{named(source)}: the clicks could be documents or ranks. If they are ranks, give "
            "--column clicked_ranks=NAME. If not, give a flag for each result."
        )
    places = by_rank if are_ranks or by_rank.null_count() < by_doc.null_count() else by_doc
    message = "the click on {clicks!r:.60} is on none of the search's results."
    refuse_rows(source, clicks.with_columns(lists[LINE][clicks["row"]]), places.is_null(), message)
    return clicks.select("row", "nth", place=places)
