"""A world made from nothing but parameters and draws."""

import math
from collections import Counter
from functools import lru_cache, partial
from itertools import product
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from metasearch_agents.core.assumptions import Plausible
from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.core.draws import Draws, pick
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.memo import remembered
from metasearch_agents.core.parameters import CategoryShares, Parameters, Share
from metasearch_agents.core.taxonomy import MAX_DEPTH, MAX_NODES, Taxonomy
from metasearch_agents.world import news
from metasearch_agents.world.tastes import Tastes
from metasearch_agents.world.world import Documents, Needs, Queries, Relevance, World

MAX_PAIRS = 50_000_000
_BYTES_PER_DOCUMENT, _BYTES_PER_PAIR = 40, 12
_SENSES = 3
_ON_TOPIC, _NEAR_TOPIC = 0.7, 0.15
_BESIDE_THE_TARGET = 0.1


class Blueprint(Parameters):
    """The parameters of a generated world."""

    documents: int = Field(10_000, ge=1, le=10_000_000, description="How many documents there are.")
    queries: int = Field(500, ge=1, le=1_000_000, description="How many distinct queries there are.")
    branching: list[PositiveInt] | None = Field(
        None, min_length=1, max_length=MAX_DEPTH, description="Children per node at each level; left out, a news tree."
    )
    candidates: int = Field(100, ge=1, le=10_000, description="Most documents with any relevance to a query.")
    ambiguous: Annotated[Share, Plausible(0.1, 0.5)] = Field(
        0.3, description="Share of queries that belong to two or three categories."
    )
    navigational: Share = Field(0.1, description="Share of queries with one document that everyone wants.")
    holdout: float = Field(0.0, ge=0, lt=1, description="Share of queries that nobody asks, scored as ndcg_unseen.")
    zipf: float = Field(1.0, ge=0, le=10, description="Exponent of the queries' Zipf popularity.")
    demand: Literal["zipf", "uniform"] | CategoryShares = Field(
        "zipf", description="The categories' popularity: Zipf in a random order, uniform, or a table of shares."
    )
    supply: Literal["demand", "uniform"] | CategoryShares = Field(
        "demand", description="The categories' shares of documents: as the demand, uniform, or a table of shares."
    )
    focus: Annotated[float, Plausible(1, 4)] = Field(
        2.0, gt=0, le=100, description="Power to which closeness in the tree is raised."
    )
    tastes: int = Field(1, ge=1, le=100, description="How many tastes users and documents have, whatever the tree.")
    taste_strength: Share = Field(0.5, description="Share of its gain that a document loses for another taste.")
    vector_noise: float = Field(1.0, ge=0, le=100, description="Noise in the vectors that `embeddings` is given.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.ambiguous + self.navigational > 1 + 1e-9:
            raise InputError("ambiguous and navigational add up to more than 1. Lower one of them.")
        if self.queries * self.candidates > MAX_PAIRS:
            raise InputError(f"queries × candidates is above the limit of {MAX_PAIRS:,}. Lower one of them.")
        levels = self.branching or []
        if sum(math.prod(levels[: level + 1]) for level in range(len(levels))) > MAX_NODES:
            raise InputError(f"branching gives more than the limit of {MAX_NODES:,} categories.")
        supplied = self.shares(self.supply, self.shares(self.demand))
        if not (supplied * self.shares(self.demand)).any():
            raise InputError("no category has both supply and demand. Give one a share of each.")
        return self

    @property
    def taxonomy(self) -> Taxonomy:
        """The news tree, or a regular one whose categories are named like `c2/c1/c4`."""
        return _tree(tuple(self.branching or ()))

    def shares(self, given: str | dict[str, float], usual: Floats | None = None) -> Floats:
        """Return the leaves' shares: from a table, or uniform, or else the `usual` ones."""
        leaves = self.taxonomy.leaves
        if isinstance(given, dict):
            return self.taxonomy.spread(given, leaves)
        weights = leaves if given == "uniform" or usual is None else usual * leaves
        return weights / weights.sum()


@lru_cache(maxsize=4)
def _tree(branching: tuple[int, ...]) -> Taxonomy:
    if not branching:
        return Taxonomy.from_paths(news.TERMS)
    levels = [[f"c{child + 1:0{len(str(width))}}" for child in range(width)] for width in branching]
    return Taxonomy.from_paths("/".join(path) for path in product(*levels))


def generate(plan: Blueprint, draws: Draws) -> World:
    """Draw a world. The arms of a replicate get copies of the same parts."""
    size = _BYTES_PER_DOCUMENT * plan.documents + _BYTES_PER_PAIR * plan.queries * plan.candidates
    parts = remembered(partial(_parts, plan, draws), type(plan), (repr(plan), draws), size)
    return World(plan.taxonomy, *parts[:-1], plan.focus, parts[-1], plan.vector_noise)


def _parts(plan: Blueprint, draws: Draws) -> tuple[Documents, Queries, Needs, Relevance, Floats, Tastes | None]:
    tree = plan.taxonomy
    zipf = np.zeros(len(tree))
    zipf[tree.leaves] = 1 / (draws.stream("demand").permutation(int(tree.leaves.sum())) + 1)
    demand = plan.shares(plan.demand, zipf)
    documents = _documents(plan, plan.shares(plan.supply, demand), demand, draws)
    filled = np.bincount(documents.categories, minlength=len(tree)) > 0
    queries, senses = _queries(plan, filled, demand * filled, draws)
    query, place = np.nonzero(senses >= 0)
    popularity = np.arange(1.0, plan.queries + 1) ** -plan.zipf
    needs = Needs(query.astype(np.int32), senses[query, place], (popularity / (senses >= 0).sum(axis=1))[query])
    relevance = _relevance(plan, documents, queries, senses, draws)
    tastes = None
    if plan.tastes > 1:
        own = pick(np.ones(plan.tastes), draws.stream("taste").uniform(plan.documents))
        tastes = Tastes(plan.tastes, plan.taste_strength, own)
    return documents, queries, needs, relevance, demand, tastes


def _one_each_then_by(weights: Floats, among: Bools, demand: Floats, size: int, draws: Draws) -> Ints:
    """Return `size` categories: each of `among` once, the most in demand first, and then the rest by weight."""
    chosen, members = pick(weights, draws.uniform(size)), np.flatnonzero(among)
    chosen[: len(members)] = members[np.argsort(-demand[members], kind="stable")][:size]
    return chosen


def _documents(plan: Blueprint, supply: Floats, demand: Floats, draws: Draws) -> Documents:
    size = plan.documents
    categories = _one_each_then_by(supply, supply > 0, demand, size, draws.stream("category"))
    categories = categories[draws.stream("shuffle").permutation(size)]
    openings, digits = [f"{label} story " for label in plan.taxonomy.labels], len(str(size))
    return Documents(
        ids=["d" + str(doc).zfill(digits) for doc in range(size)],
        titles=[openings[category] + str(doc) for doc, category in enumerate(categories.tolist())],
        categories=categories,
        quality=np.sqrt(draws.stream("quality").uniform(size)).astype(np.float32),
    )


def _queries(plan: Blueprint, filled: Bools, demand: Floats, draws: Draws) -> tuple[Queries, Ints]:
    """Return the queries, and each one's categories, padded with -1."""
    tree, size = plan.taxonomy, plan.queries
    senses = np.full((size, _SENSES), -1, np.int32)
    senses[:, 0] = _one_each_then_by(demand, filled, demand, size, draws.stream("sense"))
    kind = (draws.stream("kind").permutation(size) + 0.5) / size
    ambiguous, navigational = kind < plan.ambiguous, kind > 1 - plan.navigational
    chances = draws.stream("words").uniform(size, _SENSES)
    texts: list[str] = []
    used: Counter[tuple[str, bool]] = Counter()
    meanings = {} if plan.branching else {term: list(map(tree.find, names)) for term, names in news.AMBIGUOUS.items()}
    for query, (home, chance) in enumerate(zip(senses[:, 0].tolist(), chances, strict=True)):
        others: list[int] = []
        if plan.branching:
            term = "topic " + tree.names[home].replace("/", " ")
            if ambiguous[query]:
                others = _other_categories(demand, home, chance)
        elif ambiguous[query]:
            term = _one_of([term for term, homes in meanings.items() if home in homes], chance[0])
            others = [other for other in meanings[term] if other != home and filled[other]]
        else:
            term = _one_of(news.TERMS[tree.names[home]], chance[0])
        senses[query, 1 : 1 + len(others)] = others
        texts.append(_wording(term, bool(navigational[query]), used[term, navigational[query]]))
        used[term, navigational[query]] += 1
    held_out = draws.stream("holdout").uniform(size) < plan.holdout
    held_out[: np.count_nonzero(filled)] = False  # every category keeps its first query
    return Queries(texts, navigational, held_out), senses


def _one_of(terms: list[str], chance: float) -> str:
    return terms[int(chance * len(terms))]


def _other_categories(demand: Floats, home: int, chances: Floats) -> list[int]:
    """Choose one or two more meanings for a query."""
    weights = demand.copy()
    weights[home] = 0
    return sorted(set(pick(weights, chances[1 : 2 + (chances[0] < 0.5)]).tolist())) if weights.any() else []


def _wording(term: str, navigational: bool, earlier_uses: int) -> str:
    modifiers = ["official site", "home page", "login"] if navigational else news.MODIFIERS
    lap, modifier = divmod(earlier_uses, len(modifiers))
    return " ".join(filter(None, [term, modifiers[modifier], str(lap + 1) if lap else ""]))


def _relevance(plan: Blueprint, documents: Documents, queries: Queries, senses: Ints, draws: Draws) -> Relevance:
    """Give each query candidates: most from its own categories, some from their siblings, a few from anywhere."""
    tree, shape = plan.taxonomy, (plan.queries, plan.candidates)
    # Siblings have consecutive numbers, so a category, a family and the whole corpus are each a range here.
    by_category = np.argsort(documents.categories, kind="stable").astype(np.int32)
    starts = np.searchsorted(documents.categories[by_category], np.arange(len(tree) + 1))
    family = [starts[np.searchsorted(tree.parent, tree.parent, side)] for side in ("left", "right")]
    sense = np.take_along_axis(senses, np.arange(plan.candidates) % (senses >= 0).sum(axis=1)[:, None], axis=1)
    reach = draws.stream("reach").uniform(*shape)
    reach[:, 0] = 0
    within = [reach < _ON_TOPIC, reach < _ON_TOPIC + _NEAR_TOPIC]
    low = np.select(within, [starts[sense], family[0][sense]], 0)
    high = np.select(within, [starts[sense + 1], family[1][sense]], plan.documents)
    docs = by_category[low + (draws.stream("candidate").uniform(*shape) * (high - low)).astype(np.int32)]

    values = draws.stream("relevance").uniform(plan.queries, docs)
    best = (documents.quality[docs] * (documents.categories[docs] == senses[:, :1])).argmax(axis=1)
    targets = np.take_along_axis(docs, best[:, None], axis=1)
    values = np.where(queries.navigational[:, None], np.where(docs == targets, 1, values * _BESIDE_THE_TARGET), values)
    pairs, first = np.unique(np.arange(plan.queries)[:, None] << 32 | docs, return_index=True)
    return Relevance((pairs >> 32).astype(np.int32), pairs.astype(np.int32), values.ravel()[first].astype(np.float32))
