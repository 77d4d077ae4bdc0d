"""An expert recommender as a Mesa agent."""

from typing import Any

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.messages.pages import Feedback
from metasearch_agents.world.agent import AgentTable, ScenarioAgent

MAX_EXPERTS = 500
MAX_LENGTH = 10_000
"""The longest wish-list of a built-in expert."""
NO_WISHES = np.empty(0, np.int32), np.empty(0)


class ExpertAgent(ScenarioAgent):
    """An expert, who hands the broker a wish-list every morning.

    Attributes:
        number: Its place, from 0, among the `count` experts of its table.
        draws: Its own random stream.
    """

    class Params(AgentTable):
        count: int = Field(1, ge=0, le=MAX_EXPERTS, description="How many such experts there are.")

    def __init__(self, model: Any, name: str, params: Any, number: int = 0) -> None:
        super().__init__(model)
        self.name, self.params, self.number = name, params, number
        self.draws: Draws = model.draws.stream("expert", name)
        self.setup()

    def setup(self) -> None:
        """Create this expert's state."""

    def wish_list(self) -> tuple[Ints, Floats]:
        """Return today's recommended documents, and their values in [0, 1]."""
        raise NotImplementedError

    def learn(self, feedback: Feedback) -> None:
        """Take in what users did during one step."""
