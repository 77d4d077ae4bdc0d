"""The `[network]` table: who is friends with whom."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import networkx as nx
import numpy as np
import polars as pl
from pydantic import Field, WrapValidator, field_serializer, model_validator
from scipy.sparse import csr_array

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import Parameters, Share
from metasearch_sim.formats.paths import InputFile
from metasearch_sim.formats.tables import Columns, load, parse_table, refuse_rows
from metasearch_sim.formats.versions import cached_by_version

MAX_FRIENDSHIPS = 10_000_000
"""The most that are generated. networkx needs some 300 bytes for each."""

_GENERATORS: dict[str, Callable[[int, int, float, int], nx.Graph]] = {
    "small-world": lambda users, friends, rewiring, seed: nx.watts_strogatz_graph(users, friends, rewiring, seed),
    "random": lambda users, friends, _, seed: nx.fast_gnp_random_graph(users, friends / (users - 1), seed),
    "scale-free": lambda users, friends, _, seed: nx.barabasi_albert_graph(users, friends // 2, seed),
    "complete": lambda users, *_: nx.complete_graph(users),
}
_KINDS_WITH = {"friends": ("small-world", "random", "scale-free"), "rewiring": ("small-world",), "edges": ("edges",)}
_ALIASES = {"source": ("user", "from"), "target": ("friend", "to")}
_COLUMNS = Columns(list(_ALIASES), aliases=_ALIASES, headless=list(_ALIASES))


def pairs_of(graph: nx.Graph) -> Ints:
    """Return a graph's (edges, 2) user numbers. A node without edges is paired with itself."""
    if graph.is_directed():
        raise InputError("friendship is mutual, but this graph is directed. Give graph.to_undirected().")
    nodes = sorted(graph) if all(isinstance(node, int | np.integer) for node in graph) else graph
    numbers = {node: number for number, node in enumerate(nodes)}
    edges = (*graph.edges(), *((node, node) for node in nx.isolates(graph)))
    return np.array([numbers[node] for edge in edges for node in edge], np.int64).reshape(-1, 2)


def _file_or_pairs(value: Any, as_file: Callable[[Any], Path]) -> Path | bytes:
    """Return a file's path, or the bytes of some pairs of user numbers, which compare and hash as an array cannot."""
    if not isinstance(value, nx.Graph | list | tuple | np.ndarray):
        return as_file(value)
    pairs = pairs_of(value) if isinstance(value, nx.Graph) else np.array(value, object)
    if pairs.shape[1:] != (2,) or not all(isinstance(end, int | np.integer) and end >= 0 for end in pairs.flat):
        raise InputError("write pairs of users' numbers, such as [[0, 1], [1, 2]], or the name of a file.")
    return pairs.astype(np.int64).tobytes()


class NetworkSettings(Parameters):
    """Mutual friendships among the users of the scenario's cohorts."""

    kind: Literal["small-world", "random", "scale-free", "complete", "edges"] = Field(
        "small-world",
        description="small-world (Watts-Strogatz), random (Erdős-Rényi), scale-free (Barabási-Albert), complete, "
        "or edges, which giving `edges` implies.",
    )
    friends: int = Field(10, ge=1, description="Friends per user, on average. Even, for small-world and scale-free.")
    rewiring: Share = Field(0.1, description="Share of a small world's friendships that leave its ring.")
    edges: Annotated[InputFile | None, WrapValidator(_file_or_pairs)] = Field(
        None, description="A table with the columns source and target, a list of pairs, or a networkx graph."
    )
    enabled: bool = Field(True, description="Set to false to leave the network out.")

    @model_validator(mode="before")
    @classmethod
    def _spelled_out(cls, table: Any) -> Any:
        table = {"kind": table} if isinstance(table, str) else table
        table = {"edges": table} if isinstance(table, nx.Graph | list) else table
        return {"kind": "edges"} | table if isinstance(table, dict) and "edges" in table else table

    @model_validator(mode="after")
    def _check_keys_in_use(self) -> Self:
        for key, kinds in _KINDS_WITH.items():
            if key in self.model_fields_set and self.kind not in kinds:
                raise InputError(f"the kind '{self.kind}' has no use for '{key}'. Remove one of the two.")
        if self.kind == "edges" and self.edges is None:
            raise InputError("give `edges`: a file, or a list of pairs.")
        if self.friends % 2 and self.kind != "random":
            raise InputError(f"a {self.kind} network needs an even number of friends, not {self.friends}.")
        return self

    @field_serializer("edges")
    def _briefly(self, edges: Any) -> str | None:
        return f"sha256:{hashlib.sha256(edges).hexdigest()}" if isinstance(edges, bytes) else edges and str(edges)

    def check(self, scenario: Any) -> None:
        """Raise an InputError if this network cannot be made for the scenario's users."""
        users = scenario.user_count
        friends = users - 1 if self.kind == "complete" else self.friends
        if self.edges is not None:
            _given(self.edges, users)
        elif friends >= users:
            raise InputError(f"{users:,} users cannot have {friends:,} friends each. Lower friends.")
        elif (friendships := users * friends // 2) > MAX_FRIENDSHIPS:
            raise InputError(f"this makes {friendships:,} friendships, but the limit is {MAX_FRIENDSHIPS:,}.")

    def adjacency(self, users: int, rows: int, draws: Draws) -> csr_array:
        """Return a symmetric (rows, rows) array with a 1 for each friend. Only the first `users` have any."""
        if self.edges is None:
            pairs = _generated(self.kind, users, self.friends, self.rewiring, draws)
        else:
            pairs = _given(self.edges, users)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]].astype(np.int32)
        ends = pairs.ravel(), pairs[:, ::-1].ravel()
        friends = csr_array((np.ones(pairs.size, np.float32), ends), shape=(rows, rows))
        friends.data[:] = 1  # a friendship that is listed twice was summed
        return friends


@cached_by_version
def _generated(kind: str, users: int, friends: int, rewiring: float, draws: Draws) -> Ints:
    """Return pairs of friends. Users take their places at random, so that friendship is blind to cohorts."""
    graph = _GENERATORS[kind](users, friends, rewiring, draws.key)
    return draws.permutation(users)[np.fromiter(graph.edges(), (np.int32, 2))]


@cached_by_version
def _read(path: Path) -> Ints:
    """Return a file's pairs of numbers. Names are numbered in the order of their first mention."""
    if isinstance(contents := load(path), str):  # networkx and SNAP write comments, and spaces between the ends
        contents = re.sub(r"(?m)^(\w+) +(\w+)(?: +\{.*| *\r?)$", r"\1,\2", re.sub(r"(?m)^#.*", "", contents))
    table = parse_table(path, contents, _COLUMNS)
    refuse_rows(path, table, pl.any_horizontal(pl.all().is_null()), "a friendship needs both a source and a target.")
    ends = pl.Series(table.select(*_ALIASES).to_numpy(order="c").ravel(), dtype=pl.String)
    if (numbers := ends.cast(pl.UInt64, strict=False)).null_count():
        numbers = ends.cast(pl.Enum(ends.unique(maintain_order=True))).to_physical()
    return numbers.to_numpy().reshape(-1, 2)


def _given(edges: Path | bytes, users: int) -> Ints:
    """Return the pairs as users' numbers. If any is too high to be one, all are replaced by their ranks."""
    pairs = np.frombuffer(edges, np.int64).reshape(-1, 2) if isinstance(edges, bytes) else _read(edges)
    people = np.unique(pairs)
    if not users / 2 <= len(people) <= users:
        fix = ", or pair each user who has no friends with themselves" if len(people) < users else ""
        raise InputError(f"it has {len(people):,} people, but there are {users:,} users. Change the count{fix}.")
    return pairs if people[-1] < users else np.searchsorted(people, pairs)
