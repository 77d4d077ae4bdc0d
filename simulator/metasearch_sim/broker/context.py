"""Everything that the broker's stages may know."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.messages.pages import Feedback
from metasearch_agents.messages.wishes import WishLists
from metasearch_sim.broker.profiles import InterestTrees


class Learner(Protocol):
    """A stage or an expert."""

    def learn(self, feedback: Feedback) -> None:
        """Take in what users did during one step."""


@dataclass
class Context:
    """The public facts, and the memory that all stages share. None of it is ground truth.

    Attributes:
        categories: Each document's category, which may be a guess.
        query_texts: The text of each query number, rewordings included.
        engines: The engines' names, in the order of `Lists`.
        accounts: How many accounts there are. They are numbered from 0.
        page: Results per page.
        wishes: The experts' wish-lists for today.
        clicks: UserCount: in how many searches for a query a document was clicked.
        trees: Each account's learned interests.
        available: Which engines can be asked today: listed, and not suspended.
        learning: Whether feedback on today's pages will be learned from. While it is not, exploring is a waste.
        shared: Memories that one stage keeps and others may read, by their class.
        account_keys: What `by_account` keys each account's draws by. It says nothing of who owns the account.
        owners: Where there are publishers, each document's; -1 for none.
        once: The query number under which feedback on all fresh wordings is filed. Nobody ever asks it, so what
            is stored under it is never used, and each row of a pool that has it is a query of its own.
        vectors: A unit vector or zeros for each document, by the `source` of each stage that asks for them.
    """

    taxonomy: Taxonomy
    categories: Ints
    query_texts: Sequence[str]
    engines: Sequence[str]
    accounts: int
    draws: Draws
    page: int = 10
    wishes: WishLists = field(default_factory=lambda: WishLists.of({}))
    clicks: PairTable = field(default_factory=PairTable)
    trees: InterestTrees = field(init=False)
    available: Bools = field(init=False)
    learning: bool = True
    shared: dict[type, Any] = field(default_factory=dict)
    account_keys: Ints | None = field(default=None, repr=False)
    once: int = -1
    owners: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    vectors: dict[str, Floats] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        self.trees = InterestTrees(self.taxonomy, self.categories, self.accounts)
        self.available = np.ones(len(self.engines), bool)

    def for_another(self, name: str) -> "Context":
        """Return the same public facts for a named broker, with its own draws and an empty memory."""
        return replace(self, draws=self.draws.stream(name), clicks=PairTable(), shared={})

    def by_account(self, draws: Draws) -> Draws:
        """Return a stream whose row ids are accounts.

        Bots shuffle everyone's account numbers. Through this, a user still meets the draws of an arm without them.
        """
        return draws.aliased(self.account_keys)

    def teach(self, feedback: Feedback, learners: Iterable[Learner] = ()) -> None:
        """Add a step's clicks to the counts and the interest trees, and then let each learner learn from it."""
        results = feedback.results
        queries, docs = feedback.queries.take(results.clicked[0]), results.clicked_docs
        recurring = queries != self.once if self.once >= 0 else slice(None)
        self.clicks.add(queries[recurring], docs[recurring])
        for signals in (results, feedback.recommended):
            categories = self.categories.take(signals.clicked_docs)
            self.trees.visit(feedback.step, feedback.accounts.take(signals.clicked[0]), categories)
        for learner in learners:
            learner.learn(feedback)
