"""What the model needs from anyone who uses the broker without being measured."""

from typing import Protocol

from metasearch_agents.core.compute import Ints
from metasearch_agents.messages.pages import Pages, Requests, Signals


class Visitors(Protocol):
    """A group of accounts whose searches are mixed in with the honest users'."""

    accounts: Ints
    """One number for each account. The model replaces them with numbers shuffled in among the users'."""

    def requests(self, step: int) -> Requests:
        """Return today's page views."""

    def react(self, step: int, pages: Pages) -> tuple[Signals, Signals]:
        """Return what was done with the results, and with the recommended block, of those pages."""
