"""Which searches in our own `searches` table are reformulations, and of what."""

import polars as pl


def with_reformulations(searches: pl.DataFrame) -> pl.DataFrame:
    """Return the table with `original_query` and `fresh`, which 0.1.0 and 0.2.0 kept only as a suffix of `query`."""
    if "original_query" in searches:
        return searches
    text = pl.col("query").cast(pl.String)
    return searches.with_columns(
        original_query=text.str.replace(r" ~[\d.]+$", ""), fresh=text.str.contains(r" ~\d+\.\d+\.\d+$")
    )
