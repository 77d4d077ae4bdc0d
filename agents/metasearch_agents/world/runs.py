"""The lists that real systems once gave."""

from typing import NamedTuple

from metasearch_agents.core.compute import Bools, Floats, Ints


class Replay(NamedTuple):
    """One system's lists, laid end to end. Query `q` has the distinct results `starts[q]:starts[q + 1]`, best first."""

    starts: Ints
    docs: Ints
    scores: Floats
    unranked: Bools
    """The queries whose results have equal scores and no ranks."""
