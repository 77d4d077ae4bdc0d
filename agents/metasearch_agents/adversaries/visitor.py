"""What the model needs from anyone who uses the broker without being measured."""

from typing import Protocol

from metasearch_agents.core.compute import Ints
from metasearch_agents.messages.pages import Pages, Requests, Signals

Visit = tuple[Requests, Pages, Signals, Signals]
"""Page views that were made, their pages, and what was done with the results and with the recommended block."""


class Visitors(Protocol):
    """A group of accounts whose searches are mixed in with the honest users'."""

    accounts: Ints
    """One number for each account. The model replaces them with numbers shuffled in among the users'."""

    def requests(self, step: int) -> Requests:
        """Return the page views that may be made today."""

    def react(self, step: int, requests: Requests, pages: Pages) -> Visit:
        """Return those that are made, given the page of each. The broker never learns of the others."""
