"""What the broker may know of the documents: their categories, true or guessed, and their vectors."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.draws import Draws, pick
from metasearch_agents.world.text.collection import TextWorld
from metasearch_agents.world.world import World
from metasearch_sim.broker.context import Context
from metasearch_sim.broker.embeddings.encoder import to_unit_length
from metasearch_sim.broker.embeddings.settings import Embedding
from metasearch_sim.broker.settings import BrokerSettings
from metasearch_sim.model.vector_cache import document_vectors

_DIMENSIONS = 32


def public_categories(world: World, settings: BrokerSettings, draws: Draws) -> Ints:
    """Return the category that the broker has for each document. An injected one passes for what it claims to be."""
    categories = world.documents.categories.astype(np.int32)
    if settings.categories == "guessed":
        own = categories[: world.genuine]
        if isinstance(world, TextWorld):
            own[:] = world.text.guessed_categories
        else:
            own[:] = _mistaken(own, settings.accuracy, draws)
    return categories


def _mistaken(categories: Ints, accuracy: float, draws: Draws) -> Ints:
    """Return guesses that are right with the chance `accuracy`, or else another category drawn by its size."""
    guesses, sizes = categories.copy(), np.bincount(categories)
    luck, choice = draws.uniform(len(categories), 2).T
    wrong = np.flatnonzero(luck >= accuracy) if np.count_nonzero(sizes) > 1 else np.empty(0, int)
    true = categories[wrong]
    # A place among the documents of all other categories, which steps over those of the true one.
    places = np.floor(choice[wrong] * (len(categories) - sizes[true]))
    places += sizes[true] * (places >= (sizes.cumsum() - sizes)[true])
    guesses[wrong] = pick(sizes.astype(float), (places + 0.5) / len(categories))
    return guesses


def add_vectors(context: Context, world: World, settings: BrokerSettings, draws: Draws) -> None:
    """Give the context the vectors that some personalisers ask for. Documents from outside the world get zeros."""
    for spec in settings.personalise.values():
        if isinstance(spec, Embedding) and spec.enabled and spec.source not in context.vectors:
            if isinstance(world, TextWorld):
                vectors = document_vectors(world, spec)
            else:
                vectors = _simulated(world, draws.stream("vectors"))
            padding = (0, len(context.categories) - len(vectors)), (0, 0)
            context.vectors[spec.source] = np.pad(to_unit_length(np.asarray(vectors, np.float32)), padding)


def refile(context: Context, world: World, imitations: Ints, draws: Draws) -> None:
    """Give each (own, imitated) pair's first the second's public category, and a simulated vector to match."""
    own, imitated = imitations.T
    context.categories[own] = context.categories[imitated]
    if len(own) and not isinstance(world, TextWorld):
        for vectors in context.vectors.values():
            vectors[own] = to_unit_length(np.asarray(_simulated(world, draws.stream("vectors"))[own], np.float32))


def _simulated(world: World, draws: Draws) -> Floats:
    """Return each document's sum of directions: its category's, which kin partly share, its taste's, and noise."""

    def directions(name: str, count: int) -> Floats:
        return to_unit_length(draws.stream(name).normal(count, _DIMENSIONS))

    tree = world.taxonomy
    by_category = to_unit_length(tree.paths @ directions("categories", len(tree)))
    vectors = by_category[world.documents.categories[: world.genuine]]
    if world.tastes:
        vectors += directions("tastes", world.tastes.count)[world.tastes.documents]
    return vectors + world.vector_noise * directions("noise", world.genuine)
