"""Saved merges: a JSON file whose path goes wherever the name of a merge does."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, TypeAdapter, ValidationInfo, model_validator

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.encodings import decode
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.registry import BY_SUFFIX, OneOf, Spec, lookup, parts_of
from metasearch_agents.messages.lists import NO_DOC, Status
from metasearch_agents.messages.pool import Pool
from metasearch_sim.formats.files import read_bytes, write_chunks
from metasearch_sim.formats.overwriting import CHECKSUM, sealed
from metasearch_sim.formats.paths import InputFile
from metasearch_sim.fusion.merge import Contributions, Merge
from metasearch_sim.fusion.positional import plain_rrf
from metasearch_sim.fusion.weights import BY_ENGINE

SUFFIX = ".json"
FORMAT = 2
MAX_BYTES = 20_000_000

ScoreKind = Literal["descending", "ascending", "distances", "ranks"]
"""How an engine's results come. Distances are ascending scores that are never negative."""

_MARK = "metasearch_sim_merge"
"""The key that tells a saved merge from other JSON. Its value is the format's number."""
_KEYS = {"engines": "engines", "window": "window", "scores": "scores", "merge": "tuned"}
"""The parameter that each key of the file becomes."""
_NOTES = "about", "queries"


class Saved(Merge):
    """A merge read from a file, which sees the lists as they were when it was tuned.

    It is shown the top `window` results of each of `engines`, and an empty list for one that is missing. Any other
    result comes after all of those, in the order of RRF. Ties go to the smaller document id.
    """

    pure = True

    class Params(Spec):
        engines: Annotated[list[str], BY_ENGINE] = Field(min_length=1, description="The engines that it knows.")
        window: int | None = Field(None, ge=1, description="How many results of each list it merges; left out, all.")
        scores: Annotated[dict[str, ScoreKind], BY_ENGINE] = Field({}, description="What each engine gave it.")
        tuned: Annotated[Spec, OneOf("merge")] = Field(description="The merge in the file.")

        @model_validator(mode="before")
        @classmethod
        def _read(cls, table: Any, info: ValidationInfo) -> Any:
            """Take in the file once. From then on its contents travel with the parameters, to workers and results."""
            if "engines" in table and "tuned" in table:
                return table
            path = TypeAdapter(InputFile).validate_python(table["kind"], context=info.context)
            return {_KEYS[key]: value for key, value in read_saved(path).items() if key in _KEYS} | table

        @model_validator(mode="after")
        def _check_fixed(self) -> Self:
            if len(set(self.engines)) < len(self.engines):
                raise InputError("engines: name each engine once.")
            for name in self.scores.keys() - set(self.engines):
                raise InputError(f"scores: {unknown('engine', name, self.engines)}")
            for part in parts_of(self.tuned):
                if lookup("merge", part.kind).learns:
                    raise InputError(f"'{part.kind}' learns, so it cannot be saved. Give it a saved merge as its base.")
            return self

        def check(self, scenario: Any) -> None:
            """Refuse other engines, and a world that reads one of its runs in the other direction."""
            self.check_engines(scenario.engine_names)
            for name in getattr(scenario.world, "names", ()):
                if (order := self.order_of(name)) and scenario.world.order.get(name, "descending") != order:
                    raise InputError(
                        f"{self.kind} was tuned on {order} scores from {name}. "
                        f'Put order = {{ "{name}" = "{order}" }} in [world], or tune it again.'
                    )

        def order_of(self, engine: str) -> str | None:
            """Return how an engine's scores went, if it had any and the file says."""
            kind = self.scores.get(engine, "ranks")
            return {"distances": "ascending", "ranks": None}.get(kind, kind)

        def check_engines(self, engines: Sequence[str]) -> None:
            """Refuse engines of which the file knows none."""
            if set(engines).isdisjoint(self.engines):
                raise InputError(
                    f"{self.kind} was tuned for {', '.join(self.engines)}, but the engines are {', '.join(engines)}. "
                    "Name them in the same way, here or in the file."
                )

    def setup(self) -> None:
        self.tuned: Merge = self.part("merge", self.params.tuned)

    def scores(self, pool: Pool) -> Floats:
        """Return the tuned merge's scores, and lower ones for the results that it is not shown."""
        shown, entries = self._shown(pool)
        scores = np.full(len(pool.docs), np.inf)
        scores[entries] = self.tuned.checked_scores(shown)
        if len(entries) < len(scores):
            rest, worst = np.isinf(scores), np.zeros(len(pool.lists.queries))
            np.minimum.at(worst, pool.rows, scores)
            floor = worst[pool.rows[rest]]
            scores[rest] = floor - 1e-9 * (1 - floor) / plain_rrf(pool)[rest]
        return scores

    def contributions(self, pool: Pool) -> Contributions:
        """Return the tuned merge's terms, which are 0 for the results that it is not shown."""
        shown, entries = self._shown(pool)
        terms = self.tuned.contributions(shown)

        def spread(term: Floats) -> Floats:
            return np.bincount(entries, term, len(pool.docs)).astype(float)

        engines = {name: spread(term) for name, term in terms.engines.items() if name in pool.lists.engines}
        return Contributions(engines, {name: spread(term) for name, term in terms.others.items()})

    def _shown(self, pool: Pool) -> tuple[Pool, Ints]:
        """Return the pool that the tuned merge sees, and the place in `pool` of each of its entries."""
        params, lists = self.params, pool.lists
        depth = pool.entries.shape[2]
        if list(lists.engines) == params.engines and depth <= (params.window or depth):
            return pool, np.arange(len(pool.docs))
        params.check_engines(lists.engines)
        numbers = {name: number for number, name in enumerate(lists.engines)}
        if strangers := [name for name in numbers if name not in params.engines and pool.lengths[numbers[name]].any()]:
            others = ", ".join(map(repr, strangers))
            warn_once(f"{params.kind} knows {', '.join(params.engines)}, but not {others}, whose results go last.")
        known = np.array([numbers.get(name, -1) for name in params.engines])
        entries = np.where(known[:, None, None] >= 0, pool.entries[known, :, : params.window], -1)
        shown = Pool(
            replace(
                lists,
                engines=params.engines,
                docs=np.append(pool.docs, np.int32(NO_DOC))[entries],
                scores=np.ascontiguousarray(np.nan_to_num(pool.given[known, :, : params.window])),
                status=np.where(known[:, None] >= 0, lists.status[known], np.int8(Status.NOT_ASKED)),
                elapsed=lists.elapsed[known],
                unranked=None if lists.unranked is None else lists.unranked[known],
            )
        )
        places = np.empty(len(shown.docs), np.int64)
        places[shown.entries[entries >= 0]] = entries[entries >= 0]
        return shown, places


BY_SUFFIX["merge", SUFFIX] = Saved


def read_saved(path: Path) -> dict[str, Any]:
    """Return the contents of a saved merge, refusing any other file."""
    try:
        contents = json.loads(decode(path, read_bytes(path, MAX_BYTES)))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(contents, dict) or _MARK not in contents:
        raise InputError(f"{path} is not a saved merge, as it has no key '{_MARK}'. tune --save writes one.")
    if contents[_MARK] not in (1, FORMAT):
        raise InputError(
            f"{path} has format {contents[_MARK]!r}, but this version reads up to {FORMAT}. Upgrade metasearch-sim."
        )
    for key in ("engines", "merge"):
        if key not in contents:
            raise InputError(f"{path} has no key '{key}', which a saved merge needs.")
    for key in contents.keys() - {_MARK, *_NOTES, *_KEYS}:
        raise InputError(f"{path}: {unknown('key', key, [*_NOTES, *_KEYS])}")
    if _names_a_file(contents["merge"]):
        raise InputError(f"{path} names another saved merge. Copy that one's contents into it instead.")
    return contents


def write_saved(
    path: Path, merge: Mapping[str, Any], engines: Sequence[str], window: int | None, about: Any, **tuned_on: Any
) -> None:
    """Write the table of a merge, notes for the reader, and what it was tuned on: `scores` and `queries`."""
    about = {**(about or {}), "unedited": CHECKSUM}
    contents = {_MARK: FORMAT, "engines": list(engines), "window": window, "merge": merge, "about": about, **tuned_on}
    write_chunks(path, [sealed(json.dumps(contents, indent=2, ensure_ascii=False) + "\n")])


def _names_a_file(merge: Any) -> bool:
    """Tell whether reading the table of a merge would open a file, which might be the one that holds it."""
    if not isinstance(merge, dict):
        return isinstance(merge, str) and merge.lower().endswith(SUFFIX)
    whole = "engines" in merge and "tuned" in merge
    return any(_names_a_file(value) for key, value in merge.items() if not (whole and key == "kind"))


@lru_cache
def warn_once(message: str) -> None:
    """Warn once, however many queries are merged."""
    logging.getLogger(__name__).warning(message)
