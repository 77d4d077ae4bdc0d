"""The vectors of a world's documents, from whichever source the settings name."""

from metasearch_agents.core.compute import Floats
from metasearch_agents.world.text.collection import TextWorld
from metasearch_sim.embeddings.cache import embed
from metasearch_sim.embeddings.encoder import Encoder
from metasearch_sim.embeddings.settings import Embedding
from metasearch_sim.formats.vectors import read_vectors


def document_vectors(world: TextWorld, settings: Embedding) -> Floats:
    """Return a vector for each of the world's own documents: from a file, a model, or latent semantic analysis.

    A document with no text has zeros, unless a file gives it more.
    """
    text = world.text
    if settings.vectors:
        ids = world.documents.ids[: len(text.bodies)]
        return read_vectors(settings.vectors, ids, text.file_ids, "documents")
    if not settings.model:
        return text.latent_vectors.copy()
    vectors = embed(Encoder(settings), text.passages, "document")
    vectors[[not passage for passage in text.passages]] = 0
    return vectors
