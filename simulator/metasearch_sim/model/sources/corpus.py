"""A world of real text, in which engines really retrieve and relevance is simulated."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import register
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.world.text.collection import TextWorld
from metasearch_agents.world.text.mining import mine
from metasearch_agents.world.text.truth import TextEvidence, weigh
from metasearch_agents.world.world import Documents, World
from metasearch_sim.formats.corpus import Corpus, Fields, read_corpus, read_numbers
from metasearch_sim.formats.paths import InputFile
from metasearch_sim.formats.queries import MAX_QUERIES, read_queries
from metasearch_sim.formats.versions import cached_by_version
from metasearch_sim.model.sources.source import WorldSource


@register("world", "corpus")
class CorpusWorld(WorldSource):
    """Your own documents, with queries mined from them or read from a file, and simulated relevance.

    The queries, their intents and their candidates come from the text. Each replicate draws relevance,
    quality, popularity and the engines' parts anew.
    """

    engine_kind = "lexical"

    class Params(WorldSource.Params):
        has_text = True

        documents: InputFile = Field(description="A table with a row for each document.")
        fields: Fields = Field(default_factory=Fields, description="Which column holds what.")
        taxonomy: InputFile | None = Field(None, description="A table of category, parent and label.")
        separator: str | None = Field(
            None, min_length=1, description="Without a taxonomy: what parts the levels of a category's path."
        )
        queries: Annotated[int, Field(ge=1, le=MAX_QUERIES, strict=True)] | InputFile = Field(
            2_000, description="About how many queries to mine, or a file of them."
        )
        navigational: float = Field(
            0.1, ge=0, le=0.9, description="Share of mined queries that ask for one document by its title."
        )
        zipf: float = Field(1.0, ge=0, le=10, description="Exponent of query popularity within a category.")
        relevance_noise: Share = Field(0.5, description="The most of its match that a candidate can lose.")
        focus: float = Field(
            2.0, ge=0, le=20, description="How fast gain falls with distance from the intent in the tree."
        )

        @model_validator(mode="after")
        def _one_tree(self) -> Self:
            if self.taxonomy and self.separator:
                raise InputError("give a taxonomy or a separator, not both.")
            return self

        def column(self, name: str) -> dict[str, float] | None:
            return _numbers(self.documents, self.fields, name)

    def setup(self) -> None:
        params = self.params
        self._corpus = _read(params.documents, params.fields, params.taxonomy, params.separator)
        if params.log and not self._corpus.has_ids:
            raise InputError(
                f"{params.documents} has no column of ids, so the log's documents cannot be matched to it. "
                'Add one, or name it in world.fields, as in { id = "sku" }.'
            )
        if isinstance(params.queries, Path):  # checked at once, though the work waits until a world is built
            _asked(params.queries, self._corpus)

    def taxonomy(self) -> Taxonomy:
        return self._corpus.taxonomy

    def default_engines(self) -> dict[str, dict[str, Any]]:
        """Return three variants of BM25, one for titles, and a specialist in at most half of the documents."""
        engines: dict[str, dict[str, Any]] = {
            "bm25": {},
            "bm25l": {"method": "bm25l", "b": 0.3, "coverage": 0.5},
            "bm25plus": {"method": "bm25+", "k1": 0.9, "coverage": 0.5},
            "titles": {"field": "title"},
        }
        tree, categories = self._corpus.taxonomy, self._corpus.text.categories
        sizes = np.bincount(categories, minlength=len(tree)) @ tree.paths
        if len(branches := np.flatnonzero((sizes > 0) & (sizes <= len(categories) / 2))):
            branch = min(branches, key=lambda node: (tree.depth[node], -sizes[node]))
            engines["specialist"] = {"speciality": tree.names[branch], "coverage": 1.0}
        return engines

    def build(self, draws: Draws, replicate: int) -> World:
        corpus, params = self._corpus, self.params
        evidence = _evidence(corpus, params.queries, params.navigational)
        quality = np.sqrt(draws.stream("quality").uniform(len(corpus.ids))).astype(np.float32)
        quality[evidence.matches.docs[evidence.queries.navigational[evidence.matches.queries]]] = 1
        documents = Documents(corpus.ids, corpus.text.titles, corpus.text.categories, quality, corpus.text.bodies)
        relevance = evidence.relevance(draws.stream("relevance"), params.relevance_noise)
        needs, tree = evidence.needs, corpus.taxonomy
        if not needs.popularity.any():
            needs = replace(needs, popularity=evidence.zipf(draws.stream("popularity"), params.zipf))
        if isinstance(params.queries, int):
            demand = np.bincount(corpus.text.categories, minlength=len(tree)).astype(float)
        else:
            demand = np.bincount(needs.intents, needs.popularity, len(tree))
        return TextWorld(corpus.text, tree, documents, evidence.queries, needs, relevance, demand, params.focus)


def _evidence_of(corpus: Corpus, queries: Path | int, navigational: float) -> TextEvidence:
    """Return what the text says of the queries in a file, or of about so many that are mined from it."""
    text = corpus.text
    if isinstance(queries, Path):
        return weigh(text.index(), text.categories, _asked(queries, corpus), complete=True)
    mined = mine(text.titles, text.bodies, text.categories, queries, navigational)
    return weigh(text.index(), text.categories, mined, complete=False)


_read, _asked = cached_by_version(read_corpus, 2), cached_by_version(read_queries, 4)
_evidence, _numbers = cached_by_version(_evidence_of, 4), cached_by_version(read_numbers, 2)
