"""What every kind of world provides, and what its click log teaches before the first step."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field

from metasearch_agents.core.draws import Draws
from metasearch_agents.core.registry import Component, Spec
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.messages.lists import Batch
from metasearch_agents.world.world import World
from metasearch_sim.broker.gather import narrowed
from metasearch_sim.formats.clicks import read_clicks
from metasearch_sim.formats.paths import InputFile
from metasearch_sim.formats.versions import cached_by_version
from metasearch_sim.model.truth import ask_everyone, meaning_shares

if TYPE_CHECKING:
    from metasearch_sim.model.model import MetaSearchModel

_read_clicks = cached_by_version(read_clicks)


def _listed(files: Any) -> Any:
    return files if isinstance(files, list | tuple) else [files]


class WorldSource(Component):
    """Makes a `World` for each replicate, from parameters or from files.

    Attributes:
        log_users: The users of the click log, whose accounts come after everyone else's.
    """

    engine_kind: ClassVar[str] = "simulated"
    """The kind of an `[engines.NAME]` table that gives none."""
    default_measures: ClassVar[tuple[str, ...]] = ()
    """The measures that run in this world unasked, beside those that run in any."""

    class Params(Spec):
        has_text: ClassVar[bool] = False
        """Whether documents have real text. The world is then a `TextWorld`."""
        has_categories: ClassVar[bool] = True
        """Whether it can have more than one category."""
        assessed: ClassVar[bool] = False
        """Whether relevance is people's judgement of a sample of queries, and not simulated."""

        log: Annotated[list[InputFile], BeforeValidator(_listed)] | None = Field(
            None, description="A click log's file or files. It sets how often queries are asked, and is learned first."
        )
        topics: InputFile | None = Field(
            None, description="Queries' ids and text, for a log that has the one where the world has the other."
        )
        log_columns: dict[str, str] | None = Field(
            None, description='The log\'s own name for any of its columns, by role, as in `{ doc = "sku" }`.'
        )

        @property
        def names(self) -> list[str]:
            """The names of the runs that `replayed` engines can give."""
            return []

        def column(self, name: str) -> Mapping[str, float] | None:
            """Return the numbers in a column of the documents' file, by document id, or None if there is none."""
            return None

    def __init__(self, params: Any, context: Any = None) -> None:
        super().__init__(params, context)
        files = getattr(params, "log", None)
        self._history = _read_clicks(files, params.topics, params.log_columns) if files else None
        self.log_users = [] if self._history is None else self._history.distinct("user")

    def default_engines(self) -> dict[str, dict[str, Any]]:
        """Return the `[engines]` tables of a scenario that has none."""
        return {"web": {"count": 8}}

    def taxonomy(self) -> Taxonomy:
        """Return the tree. This runs before any work, so it is also where files are read and checked."""
        raise NotImplementedError

    def build(self, draws: Draws, replicate: int) -> World:
        """Return a new world for one replicate, numbered from 1."""
        raise NotImplementedError

    def make(self, draws: Draws, replicate: int) -> World:
        """Return a new world in which queries are asked as often as in the log. Held-out ones leave the log.

        Each query's searches are shared among its meanings in the world's own proportions.
        """
        world = self.build(draws, replicate)
        if self._history is None:
            return world
        texts = world.queries.texts
        askable = [texts[query] for query in np.unique(world.needs.queries) if not world.queries.held_out[query]]
        log = self._history = self._history.known("query", texts).known("query", askable, "held out")
        firsts = log.rows["search"].is_first_distinct().to_numpy()
        searches = np.bincount(log.numbered("query", texts)[firsts], minlength=len(texts))
        world.set_popularity(searches[world.needs.queries] * meaning_shares(world))
        demand = np.bincount(world.needs.intents, world.needs.popularity, len(world.taxonomy))
        world.demand = demand / demand.sum()
        return world

    def begin(self, model: "MetaSearchModel") -> None:
        """Give the log, a day at a time, to everything in a new model that learns. All of it counts as step 0."""
        if self._history is None:
            return
        brokers, world, own = model.brokers, model.world, model.population.accounts
        log = self._history.known("doc", world.documents.ids).first_pages(brokers.settings.page)
        accounts = log.numbered("user", self.log_users) + (brokers.public.accounts - len(self.log_users))
        if log.simulated:
            users = log.numbered("user", list(map(str, range(len(own)))))
            accounts = np.where(users >= 0, own[users], accounts)
        queries, docs = log.numbered("query", world.queries.texts), log.numbered("doc", world.documents.ids)
        lists = ask_everyone(model, np.unique(queries))
        for number, broker in enumerate(brokers.values()):
            batch = Batch(0, lists.queries, world.queries.texts, broker.settings.depth, broker.settings.deadline)
            own_lists = narrowed(lists, batch, broker.own_engines, np.zeros(len(lists.engines), bool))
            for feedback in log.feedback(own_lists, accounts, queries, docs, broker.settings.page):
                broker.context.teach(replace(feedback, step=0), [*broker.stages(), *model.experts * (number == 0)])
