"""The documents' real text, and the worlds that have it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.world.text.features import guess_categories, latent_vectors
from metasearch_agents.world.text.index import TextIndex
from metasearch_agents.world.world import World


@dataclass(frozen=True, eq=False)
class Text:
    """What there is to search. Every replicate and engine shares it, and whatever is made from it.

    Attributes:
        titles: Each document's title, which may be empty.
        bodies: Each document's body.
        file_ids: The documents' ids, in the order of their file.
        categories: The category that a person gave each document, or -1.
        groups: For documents that were labelled together, a number that they share. None if each stands alone.
        stemmer: The stemmer for engines that do not name their own.
    """

    titles: Sequence[str]
    bodies: Sequence[str]
    file_ids: Sequence[str]
    categories: Ints
    groups: Ints | None = None
    stemmer: str = "none"
    _indexes: dict[str, TextIndex] = field(default_factory=dict, repr=False)

    def index(self, stemmer: str | None = None) -> TextIndex:
        """Return the term counts under a stemmer, as `TextIndex` names them."""
        stemmer = stemmer or self.stemmer
        if stemmer not in self._indexes:
            self._indexes[stemmer] = TextIndex(self.titles, self.bodies, stemmer)
        return self._indexes[stemmer]

    @cached_property
    def passages(self) -> list[str]:
        """Each document's title and body as one line."""
        return [" ".join(f"{title} {body}".split()) for title, body in zip(self.titles, self.bodies, strict=True)]

    @cached_property
    def guessed_categories(self) -> Ints:
        """Each document's category, as guessed by a classifier that saw neither it nor its group."""
        return guess_categories(self.index(), self.categories, self.groups)

    @cached_property
    def latent_vectors(self) -> Floats:
        """A vector for each document that needs no model, by latent semantic analysis."""
        return latent_vectors(self.index())


class TextWorld(World):
    """A world whose documents have real `text`, which engines can search."""

    def __init__(self, text: Text, *parts: Any) -> None:
        super().__init__(*parts)
        self.text = text
