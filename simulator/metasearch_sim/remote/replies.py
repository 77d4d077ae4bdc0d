"""What came of one request."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from metasearch_agents.messages.lists import Status

SNIPPET = 300
"""Characters kept of a title or a snippet."""


class Hit(NamedTuple):
    """One result. It has an id, a URL or both; what it lacks is ""."""

    id: str
    url: str
    score: float
    title: str = ""
    content: str = ""
    index_name: str = ""


class Provisional(NamedTuple):
    """The hits of a reply that counts as failed only until some other reply has shown `evidence`, such as a list."""

    evidence: str
    hits: Sequence[Hit] = ()


@dataclass(frozen=True)
class Outcome:
    """One server's answer to one query. One that is OK but has a `problem` is partial.

    Attributes:
        reusable: Whether it is worth keeping although it is partial.
    """

    status: Status
    problem: str = ""
    elapsed: float = 0.0
    hits: Sequence[Hit] = ()
    reusable: bool = False
    provisional: Provisional | None = None

    @property
    def good(self) -> bool:
        """Whether asking again is unlikely to give anything better."""
        return self.status == Status.OK and (self.reusable or not self.problem)


def as_text(value: Any) -> str:
    """Return a string or a number as text that UTF-8 can hold, and anything else as ""."""
    if isinstance(value, list) and value:  # Solr's fields hold several values by default
        value = value[0]
    return str(value).encode(errors="replace").decode() if isinstance(value, str | int | float) else ""
