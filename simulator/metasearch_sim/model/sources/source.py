"""What every kind of world provides."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from metasearch_agents.core.draws import Draws
from metasearch_agents.core.registry import Component, Spec
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.world.world import World
from metasearch_sim.formats.paths import InputFile
from metasearch_sim.model.sources.history import History

if TYPE_CHECKING:
    from metasearch_sim.model.model import MetaSearchModel


def _listed(files: Any) -> Any:
    return files if isinstance(files, list | tuple) else [files]


class WorldSource(Component):
    """Makes a `World` for each replicate, from parameters or from files."""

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

    def __init__(self, params: Any, context: Any = None) -> None:
        super().__init__(params, context)
        self._history = History(params.log, params.topics, params.log_columns) if getattr(params, "log", None) else None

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
        """Build a world, in which queries are asked as often as in the log."""
        world = self.build(draws, replicate)
        if self._history:
            self._history.set_frequencies(world)
        return world

    @property
    def log_accounts(self) -> int:
        """How many accounts the log's users need, after everyone else's."""
        return self._history.accounts if self._history else 0

    def begin(self, model: "MetaSearchModel") -> None:
        """Do whatever must happen to the assembled model before its first step."""
        if self._history:
            self._history.teach(model)
