"""Files of vectors: a NumPy array with a row for each row of another file, or a table of ids and vectors."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.files import read_bytes
from metasearch_sim.formats.records import DOC_NAMES
from metasearch_sim.formats.tables import Columns

_COLUMNS = Columns(
    ["id", "vector"], aliases={"id": (*DOC_NAMES, "query_id", "qid"), "vector": ("embedding", "embeddings", "emb")}
)
_FORMS = "Give a .npy array, or Parquet or JSON Lines with the columns id and vector."


def read_vectors(path: Path, ids: Sequence[str], file_ids: Sequence[str], what: str) -> Floats:
    """Return a float32 row for each of `ids`.

    Args:
        path: The file of vectors.
        ids: Those wanted. One that is not among `file_ids` may be missing, and then has zeros.
        file_ids: The ids in the file that the vectors were made from, in its order. An array's rows follow it.
        what: What messages call them.
    """
    own_ids, vectors = _read(path)
    if own_ids is None and len(vectors) != len(file_ids):
        raise InputError(
            f"{path} has {len(vectors):,} rows, but the file of {what} has {len(file_ids):,}. "
            "Give a row for each, in that file's order, or a table with the columns id and vector."
        )
    row_of = {name: row for row, name in enumerate(file_ids if own_ids is None else own_ids)}
    if own_ids is not None and len(row_of) < len(own_ids):
        twice = next(name for row, name in enumerate(own_ids) if row_of[name] != row)
        raise InputError(f"{path} has the id '{twice}' twice. Keep one vector for each.")
    if missing := sorted(set(ids).intersection(file_ids).difference(row_of)):
        raise InputError(f"{path} has no vector for {len(missing):,} {what}, such as '{missing[0]}'. Add them.")
    rows = np.array([row_of.get(name, -1) for name in ids])
    chosen = np.ascontiguousarray(vectors[rows], np.float32)
    chosen[rows < 0] = 0
    for row in np.flatnonzero(~np.isfinite(chosen).all(axis=1))[:1]:
        raise InputError(f"{path}: the vector of '{ids[row]}' has a value that is missing or infinite.")
    return chosen


def _read(path: Path) -> tuple[list[str] | None, Floats]:
    """Return the ids, if the file has any, and the vectors."""
    data, ids = read_bytes(path), None
    try:
        if data.startswith(np.lib.format.MAGIC_PREFIX):
            vectors = np.load(io.BytesIO(data), allow_pickle=False)
        else:
            frame = (
                pl.read_parquet(data) if data.startswith(b"PAR1") else pl.read_ndjson(data, infer_schema_length=None)
            )
            names, values = (frame.to_series(place) for place in _COLUMNS.places(path, frame.columns).values())
            ids, values = names.cast(pl.String).to_list(), values.cast(pl.List(pl.Float32))
            if values.list.len().n_unique() != 1 or values.has_nulls():
                raise InputError(f"{path}: every vector must have the same length.")
            vectors = values.list.to_array(len(values[0])).to_numpy()
    except InputError:
        raise
    except (ValueError, EOFError, pl.exceptions.PolarsError) as error:
        raise InputError(f"cannot read the vectors in {path} ({str(error).splitlines()[0]}). {_FORMS}") from None
    if vectors.ndim != 2 or not vectors.size or vectors.dtype.kind not in "fiu":
        raise InputError(f"{path} holds {vectors.dtype} values of shape {vectors.shape}, not rows of numbers. {_FORMS}")
    return ids, vectors
