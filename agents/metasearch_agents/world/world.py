"""The ground truth: what exists, what people look for, and what each document is worth to them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, fields, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, map_blocks
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Rows
from metasearch_agents.world import kernels
from metasearch_agents.world.tastes import Tastes

HOW_TO_CHANGE = "Change the world with its methods: publish, set_quality, set_categories, set_bait and set_popularity."
CUTOFF = 10
DISCOUNTS = 1 / np.log2(np.arange(CUTOFF) + 2)


@dataclass(frozen=True)
class Documents:
    """The corpus, in the order of its ids, so that the smaller number is the smaller id."""

    ids: Sequence[str]
    titles: Sequence[str]
    categories: Ints
    quality: Floats
    texts: Sequence[str] | None = None
    """The bodies, in a world that has real text."""


@dataclass(frozen=True)
class Queries:
    """Everything that can be asked. Texts are distinct."""

    texts: Sequence[str]
    navigational: Bools
    held_out: Bools
    """Queries that are scored, but that nobody asks."""


@dataclass(frozen=True)
class Needs(Rows):
    """The reasons to search: a query, asked with an intent. An ambiguous query has several."""

    queries: Ints
    intents: Ints
    popularity: Floats
    """How often the query is chosen, relative to the others with the same intent."""


@dataclass(frozen=True)
class Relevance(Rows):
    """Each query's distinct candidates, with their relevance in [0, 1], sorted by query. All else has none."""

    queries: Ints
    docs: Ints
    values: Floats


class World:
    """Gain = relevance to the query × closeness of the document's category to the intent × quality.

    Closeness is the Wu-Palmer similarity in the tree, raised to the power `focus`. Where there are `tastes`, a user
    gains less from a document that does not suit theirs.

    Its arrays are read-only, as gains and engines' lists are worked out from them and kept. It changes through
    `publish`, `set_quality`, `set_categories`, `set_bait` and `set_popularity`.

    Attributes:
        demand: How popular each category is with the public. It sums to 1.
        askable: Which categories have a query that people ask.
        published: Which documents exist today.
        version: Goes up whenever the documents or their worth change.
        genuine: How many documents the world began with. Those after them were injected.
        bait: The least appeal that each document has, whatever its gain: above 0 for clickbait.
        assessed: Whether relevance is people's judgement of a sample of queries, and not simulated.
        vector_noise: Where documents have no text, the length of the noise in the vectors that the broker may see.
    """

    assessed = False

    documents: Documents
    queries: Queries
    relevance: Relevance
    needs: Needs
    closeness: Floats
    published: Bools
    bait: Floats

    def __init__(
        self,
        taxonomy: Taxonomy,
        documents: Documents,
        queries: Queries,
        needs: Needs,
        relevance: Relevance,
        demand: Floats,
        focus: float = 2.0,
        tastes: Tastes | None = None,
        vector_noise: float = 1.0,
    ) -> None:
        self.taxonomy, self.tastes, self.vector_noise = taxonomy, tastes, vector_noise
        self._fix(
            documents=documents,
            queries=queries,
            relevance=relevance,
            needs=needs[np.lexsort((needs.queries, needs.intents))],
            closeness=taxonomy.similarity() ** np.float32(focus),
            published=np.ones(len(documents.ids), bool),
            bait=np.zeros(len(documents.ids), np.float32),
        )
        self.version, self.genuine = 0, len(documents.ids)
        self.candidate_starts = np.searchsorted(relevance.queries, np.arange(len(queries.texts) + 1))
        self._withdrawn: Ints = np.empty(0, np.int64)
        self._untouched: World | None = None
        self.set_popularity(self.needs.popularity)
        self.demand = demand * self.askable / (demand * self.askable).sum()

    def __setattr__(self, name: str, value: object) -> None:
        if name in World.__annotations__:
            raise InputError(f"world.{name} cannot be replaced. {HOW_TO_CHANGE}")
        super().__setattr__(name, value)

    def set_popularity(self, popularity: Floats) -> None:
        """Change how often each need is chosen among those with the same intent."""
        self._fix(needs=replace(self.needs, popularity=_with(self.needs.popularity, slice(None), popularity)))
        weights = np.where(self.queries.held_out[self.needs.queries], 0.0, popularity)
        self.askable = np.bincount(self.needs.intents, weights, len(self.taxonomy)) > 0
        self._need_starts = np.searchsorted(self.needs.intents, np.arange(len(self.taxonomy) + 1))
        parts = [np.cumsum(part) for part in np.split(weights, self._need_starts[1:-1]) if len(part)]
        self._cumulative = np.concatenate(parts)
        guides = [
            np.searchsorted(part, np.linspace(0, part[-1] * (1 - 1e-9), kernels.GUIDES * len(part))) for part in parts
        ]
        self._guide = np.concatenate(guides, dtype=np.int32)

    def publish(self, docs: Ints, published: bool = True) -> None:
        """Bring documents into the world, or withhold them."""
        changed = _with(self.published, docs, published)
        changed[self.genuine :] = changed[self._withdrawn] = False
        if self._untouched:
            self._untouched.publish(docs, published)
        self._fix(published=changed)
        self._changed()

    def withdraw(self, docs: Ints) -> None:
        """Take documents out of the world for good: `publish` does not bring them back."""
        self._withdrawn = np.append(self._withdrawn, docs)
        self.publish(docs, False)

    @contextmanager
    def keeping_ideal(self) -> Iterator[None]:
        """Make changes that never lower the ideal pages, so that making the world worse cannot raise nDCG."""
        untouched, self._untouched = self._untouched or copy(self), None
        yield
        self._untouched = untouched

    @property
    def untouched(self) -> "World":
        """The world as it would be today without the changes made under `keeping_ideal`."""
        return self._untouched or self

    def set_categories(self, docs: Ints, categories: Ints | int) -> None:
        """Move documents to other categories. The broker's own record of them is not changed."""
        if self._untouched:
            self._untouched.set_categories(docs, categories)
        self._fix(documents=replace(self.documents, categories=_with(self.documents.categories, docs, categories)))
        self._changed()

    def set_quality(self, docs: Ints, quality: Floats | float) -> None:
        """Change documents' quality, and with it their gains, the ideal pages and the simulated engines' lists."""
        if self._untouched:
            spared = self._untouched.documents.quality[docs] - self.documents.quality[docs]
            ratios = 1 + spared / np.maximum(self.documents.quality[docs], 1e-30)
            self._untouched.set_quality(docs, np.minimum(_share(quality) * ratios, 1))
        self._fix(documents=replace(self.documents, quality=_with(self.documents.quality, docs, _share(quality))))
        self._changed()

    def set_bait(self, docs: Ints, appeal: Floats | float) -> None:
        """Give documents at least this appeal, whatever their gain. 0 makes them honest again."""
        self._fix(bait=_with(self.bait, docs, _share(appeal)))

    def inject(self, categories: Ints) -> Ints:
        """Add a worthless document to each of `categories`, before the engines exist, and return their numbers.

        They are never published, so no honest engine indexes them.
        """
        old, size = self.documents, len(categories)
        docs = np.arange(len(old.ids), len(old.ids) + size, dtype=np.int32)
        names = [f"injected-{doc - self.genuine + 1}" for doc in docs.tolist()]
        documents = Documents(
            [*old.ids, *names],
            [*old.titles, *names],
            np.append(old.categories, categories.astype(old.categories.dtype)),
            np.pad(old.quality, (0, size)),
            None if old.texts is None else [*old.texts, *[""] * size],
        )
        self._fix(documents=documents, published=np.pad(self.published, (0, size)), bait=np.pad(self.bait, (0, size)))
        return docs

    def draw_needs(self, intents: Ints, uniforms: Floats) -> Ints:
        """Choose a need for each askable intent, by popularity."""
        return kernels.draw_needs(self._need_starts, self._cumulative, self._guide, intents, uniforms)

    def gains(self, needs: Ints, docs: Ints) -> Floats:
        """Return the true gain of (n, k) documents for n needs, before any taste. `NO_DOC` has none."""
        gains, candidates = np.empty(docs.shape, np.float32), self._candidates

        def fill(block: slice) -> None:
            found = self._find(self.needs.queries[needs[block]], docs[block])
            kernels.fill_gains(found, self.needs.intents[needs[block]], *candidates, self.closeness, gains[block])

        map_blocks(fill, len(needs), max(-(-len(needs) // 4), 1024))
        return gains

    def candidates(self) -> tuple[Ints, Ints]:
        """Return a need and a document for every candidate of every need's query."""
        queries, starts = self.needs.queries, self.candidate_starts
        sizes = np.diff(starts)[queries]
        needs = np.repeat(np.arange(len(queries)), sizes)
        return needs, self.relevance.docs[np.arange(len(needs)) + (starts[queries] + sizes - np.cumsum(sizes))[needs]]

    def judged(self, queries: Ints, docs: Ints) -> Bools:
        """Return which of (n, k) documents have a known relevance to n queries: candidates, and injected ones."""
        return (self._find(queries, docs) >= 0) | (docs >= self.genuine)

    def appeal(self, docs: Ints, gains: Floats) -> Floats:
        """Return how much documents invite a click: their gain, unless they are clickbait."""
        return np.maximum(gains, self.bait[docs] * (docs != NO_DOC)) if self.bait.any() else gains

    def ndcg(self, needs: Ints, gains: Floats, tastes: Ints | None = None) -> Floats:
        """Return nDCG@10 for pages with these gains, against the best page the whole world could give.

        It is 0 where the world has nothing of use, as in trec_eval. Give `tastes` if the gains are to users' tastes.
        """
        ideal = self._ideals[-1].take(needs) if tastes is None else self._ideals[tastes, needs]
        return kernels.ndcg(np.ascontiguousarray(gains, np.float32), ideal, DISCOUNTS)

    @cached_property
    def ideal_dcg(self) -> Floats:
        """The DCG@10 of the best page for each need."""
        return self._ideal_dcg(np.float32(1))

    @cached_property
    def digest(self) -> bytes:
        """A hash of every candidate's query, document, relevance and quality. Equal worlds have equal ones."""
        arrays = [*self.relevance.columns(), self.documents.quality[: self.genuine]]
        return sha256(b"".join(f"{each.dtype}{each.shape}".encode() + each.tobytes() for each in arrays)).digest()

    @cached_property
    def _ideals(self) -> Floats:
        """What nDCG divides by: a row of needs for each taste, and a last one for no taste."""
        docs, tastes = self.relevance.docs[None], self.tastes
        likings = [tastes.liking(np.array([each]), docs)[0] for each in range(tastes.count)] if tastes else []
        ideals = np.array([*map(self._ideal_dcg, likings), self.ideal_dcg])
        return np.maximum(ideals, self._untouched._ideals) if self._untouched else ideals

    def _ideal_dcg(self, liking: Floats | np.float32) -> Floats:
        needs, (worth, categories) = (self.needs.queries, self.needs.intents), self._candidates
        return kernels.ideal_dcg(*needs, self.candidate_starts, worth * liking, categories, self.closeness, DISCOUNTS)

    @cached_property
    def _candidates(self) -> tuple[Floats, Ints]:
        """The worth (relevance × quality, once published) and the category of each row of `relevance`."""
        docs = self.relevance.docs
        worth = self.relevance.values * self.documents.quality[docs] * self.published[docs]
        return worth.astype(np.float32), self.documents.categories[docs].astype(np.uint16)

    def _fix(self, **values: Any) -> None:
        """Set attributes, with every array in them made read-only."""
        vars(self).update({name: _read_only(value) for name, value in values.items()})

    def _changed(self) -> None:
        self.version += 1
        for stale in ("ideal_dcg", "digest", "_ideals", "_candidates"):
            vars(self).pop(stale, None)

    def _find(self, queries: Ints, docs: Ints) -> Ints:
        """Return the row of `relevance` for each query's documents, or -1."""
        queries, docs = np.ascontiguousarray(queries, np.int32), np.ascontiguousarray(docs, np.int32)
        return kernels.find_candidates(self.candidate_starts, self.relevance.docs, len(self.published), queries, docs)


def _read_only(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    elif isinstance(value, Documents | Queries | Rows):
        value = replace(value, **{field.name: _read_only(getattr(value, field.name)) for field in fields(value)})
    return value


def _with(array: Any, where: Any, values: Any) -> Any:
    """Return a copy of an array with some values changed."""
    changed = array.copy()
    changed[where] = values
    return changed


def _share(values: Floats | float) -> Floats | float:
    if not np.all((values >= 0) & (values <= 1)):
        raise InputError("a document's quality and its appeal must lie between 0 and 1.")
    return values
