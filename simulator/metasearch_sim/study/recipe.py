"""How one arm at one sweep point was made from its file, so that it can be made again with further changes."""

from dataclasses import dataclass

from metasearch_sim.scenario.overrides import Key
from metasearch_sim.scenario.schema import Scenario
from metasearch_sim.study.document import Document
from metasearch_sim.study.layers import Changes, Layer


@dataclass(frozen=True)
class Recipe:
    """A scenario, and the document and the changes that made it."""

    scenario: Scenario
    document: Document
    changes: Changes
    arm: str
    swept: Layer

    @property
    def own_keys(self) -> list[Key]:
        """The keys that the arm or the sweep sets."""
        layers = self.changes.layers(self.arm, self.swept)
        return [key for layer in layers if layer is not self.changes.settings for key in layer]

    def with_changes(self, *more: Layer) -> Scenario:
        """Return the scenario with more changes. Defaults that follow from a changed key are worked out anew."""
        layers = [*self.changes.layers(self.arm, self.swept), *more]
        return self.document.resolve({self.document.label: layers})[0]
