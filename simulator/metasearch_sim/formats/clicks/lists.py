"""Logs with a row for each search, which lists its results and its clicks."""

import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.clicks.columns import FLAGS, PER_RESULT, counts_from_zero
from metasearch_sim.formats.tables import LINE, Source, named, refuse_rows

LISTING = "#listing"
"""A column of `unpacked`, which is equal only for searches that list the same results."""

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_ZERO_OR_ONE = ["0", "1", "0.0", "1.0", *FLAGS]


def unpacked(source: Source, searches: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each result, given the categorical columns of a log with `results`.

    The clicks are a flag for each result, the documents clicked or their ranks. Any of `PER_RESULT` has a value
    for each result, or for each click. A search with no results is left out.
    """
    name = next((name for name in ("clicked_ranks", "clicks", "clicked") if name in searches), None)
    if name is None:
        raise InputError(f"{named(source)} lists each search's results, but the column 'clicks' is missing.")
    separator = _separator(searches["results"].head(10_000).cast(pl.String))
    others = [each for each in PER_RESULT if each in searches]
    lists = searches.select(
        LINE,
        doc=items(searches["results"], separator),
        clicks=items(searches[name], separator),
        **{each: items(searches[each], separator) for each in others},
    )
    lists = lists.with_columns(places=_clicked_places(source, lists, name == "clicked_ranks"))
    pages = searches.drop(
        "doc", "event", "results", "clicks", "clicked", "clicked_ranks", "rank", *others, strict=False
    )
    pages = pages.with_columns(lists["doc"].to_physical().hash().alias(LISTING))
    sizes = lists["doc"].list.len()
    rows = pl.DataFrame({"row": pl.int_range(len(lists), dtype=pl.UInt32, eager=True), "doc": lists["doc"]})
    rows = rows.with_columns(place=pl.int_ranges(sizes, dtype=pl.Int32)).filter(sizes > 0).explode("doc", "place")
    clicks = lists.select(pl.int_range(pl.len(), dtype=pl.UInt32).alias("row"), place="places")
    clicks = clicks.with_columns(nth=pl.int_ranges(pl.col("place").list.len())).explode("place", "nth").drop_nulls()
    clicks = clicks.unique(["row", "place"], keep="first")
    rows = rows.join(clicks.cast({"place": pl.Int32}), ["row", "place"], "left", maintain_order="left")
    values = {}
    for each in others:
        count = lists[each].list.len()
        whole = count == sizes
        message = f"'{each}' needs a value for each result, or for each click."
        refuse_rows(source, lists, ~whole & (count > 0) & (count != lists["places"].list.len()), message)
        within = rows["place"].zip_with(whole.gather(rows["row"]), rows["nth"].cast(pl.Int32))
        at = (count.cum_sum() - count).gather(rows["row"]) + within
        values[each] = lists[each].filter(count > 0).explode().gather(at.set(count.gather(rows["row"]) == 0, None))
    ranks = pl.int_range(1, sizes.to_numpy().max(initial=0) + 1, eager=True).cast(pl.String).cast(pl.Categorical)
    flags = pl.Series(["0", "1"], dtype=pl.Categorical)
    return pages[rows["row"]].with_columns(
        rows["doc"],
        rank=ranks.gather(rows["place"]),
        clicked=flags.gather(rows["nth"].is_not_null().cast(int)),
        **values,
    )


def _separator(results: pl.Series) -> str:
    """Return what parts the items of some lists: a tab if there is one, or else the commonest usual sign."""
    if results.str.contains("\t").any():
        return "\t"
    return max("|;, ", key=lambda sign: results.str.count_matches(sign, literal=True).sum())


def items(column: pl.Series, separator: str = "") -> pl.Series:
    """Cut text such as `a b`, `a|b`, `[1, 2]` or `["a", "b"]` into lists of categorical values."""
    text, item = column.cast(pl.String).fill_null(""), pl.element()
    separator = separator or _separator(text.head(10_000))
    bracketed = text.str.contains(r"(?s)^[\[({].*[\])}]$")
    text = text.str.slice(1).str.head(-1).zip_with(bracketed, text)
    if text.str.contains(r"^[\d\s.,;|]*$").all() and not text.str.contains(separator, literal=True).any():
        separator = _separator(text.head(10_000)) if separator != "\t" else separator
    quoted = separator != "\t" and (bracketed & text.str.contains("^\\s*[\"']")).any()
    if quoted:
        items = text.str.extract_all(_QUOTED).list.eval(item.str.slice(1).str.head(-1).str.replace_all(r"\\(.)", "$1"))
    elif separator == " ":
        items = text.str.extract_all(r"\S+")
    else:
        items = text.replace("", None).str.split(separator).list.eval(item.str.strip_chars().replace("", None))
    return items.fill_null([]).cast(pl.List(pl.Categorical)).alias(column.name)


def _clicked_places(source: Source, lists: pl.DataFrame, are_ranks: bool) -> pl.Series:
    """Return the places, from 0, of each search's clicks, whichever way the whole column gives them."""
    sizes, counts, item = lists["doc"].list.len(), lists["clicks"].list.len(), pl.element().cast(pl.String)
    values = lists["clicks"].explode().drop_nulls().unique().cast(pl.String).str.to_lowercase()
    if not are_ranks and values.is_in(_ZERO_OR_ONE).all() and (counts == sizes).sum() >= (counts > 0).sum() / 2:
        refuse_rows(source, lists, (counts > 0) & (counts != sizes), "there is not one click flag for each result.")
        ones = pl.Series([value for value in _ZERO_OR_ONE if value[0] in "1ty"]).implode()
        return lists["clicks"].list.eval(item.str.to_lowercase().is_in(ones).arg_true().cast(pl.Int32))
    clicks = lists.with_columns(size=sizes, row=pl.int_range(pl.len())).filter(counts > 0).explode("clicks")
    ranks = clicks["clicks"].cast(pl.String).cast(pl.Float64, strict=False)
    by_rank = (ranks - int(not counts_from_zero(ranks))).cast(pl.Int32, strict=False)
    by_rank = by_rank.set(~(by_rank.is_between(0, clicks["size"] - 1) & (ranks % 1 == 0)).fill_null(False), None)
    shown = clicks.select(pl.int_range(pl.len()).alias("click"), "clicks", "doc", place=pl.int_ranges("size"))
    shown = shown.explode("doc", "place").filter(pl.col("doc") == pl.col("clicks")).unique("click", keep="first")
    by_doc = pl.repeat(None, len(clicks), dtype=pl.Int32, eager=True).scatter(shown["click"], shown["place"])
    if not (are_ranks or by_rank.has_nulls() or by_doc.has_nulls() or by_rank.equals(by_doc)):
        raise InputError(
            f"{named(source)}: the clicks could be documents or ranks. If they are ranks, give "
            "--column clicked_ranks=NAME. If not, give a flag for each result."
        )
    places = by_rank if are_ranks or by_rank.null_count() < by_doc.null_count() else by_doc
    refuse_rows(source, clicks, places.is_null(), "the click on {clicks!r:.60} is on none of the search's results.")
    found = clicks.select("row", places=places).group_by("row").agg("places")
    every = pl.DataFrame({"row": pl.int_range(len(lists), eager=True)})
    return every.join(found, "row", "left", maintain_order="left")["places"].fill_null([])
