"""Small click logs, arranged as fitting reads them."""

import numpy as np
import polars as pl

from metasearch_sim.formats.clicks import read_clicks
from metasearch_sim.offline.fitting.evidence import LoggedPages, gather


def pages_of(pairs, clicks, gains=np.nan, queries=0):
    pairs = np.array(pairs, np.int32)
    queries, gains = np.full(len(pairs), queries, np.int32), np.full(pairs.shape, gains, np.float32)
    return LoggedPages(queries, pairs, np.array(clicks, bool), gains)


def evidence_of(searches):
    """Each search is its columns' values. Lists have a value for each result, and `clicked` is one of them."""
    rows = [
        {"search": number, "query": "q", "doc": f"d{place}", "rank": place + 1}
        | {name: value[place] if isinstance(value, list) else value for name, value in search.items()}
        for number, search in enumerate(searches)
        for place in range(len(search["clicked"]))
    ]
    return gather([read_clicks(pl.DataFrame(rows, infer_schema_length=None))], None)
