"""The vectors of a world's texts, kept on disk so that each text is embedded once for all runs and workers."""

import hashlib
import json
import logging
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path
from rich.console import Console
from rich.progress import track

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError
from metasearch_agents.world.text.collection import TextWorld
from metasearch_sim.broker.embeddings.encoder import Encoder, Role
from metasearch_sim.broker.embeddings.settings import Embedding
from metasearch_sim.formats.files import written_whole
from metasearch_sim.formats.vectors import read_vectors

_TEXTS_PER_FILE = 256


def cache_folder() -> Path:
    """Return where embeddings are kept: under `METASEARCH_SIM_CACHE`, or else in the user's cache folder."""
    return Path(os.environ.get("METASEARCH_SIM_CACHE") or user_cache_path("metasearch-sim")) / "embeddings"


def embed(encoder: Encoder, texts: Sequence[str], role: Role) -> Floats:
    """Return the (texts, dimensions) vectors of one or more texts, making only those that the cache lacks.

    Each file holds a few hundred, under a hash of the model and the texts. So interrupted work is kept, and a
    changed model or text is never answered with an old vector.
    """
    chunks = [texts[start : start + _TEXTS_PER_FILE] for start in range(0, len(texts), _TEXTS_PER_FILE)]
    hashes = (hashlib.sha256(json.dumps([encoder.key, role, chunk]).encode()).hexdigest() for chunk in chunks)
    paths = [cache_folder() / f"{name}.npz" for name in hashes]
    parts = {number: part for number, path in enumerate(paths) if (part := _read(path)) is not None}
    if missing := [number for number in range(len(chunks)) if number not in parts]:
        total = sum(len(chunks[number]) for number in missing)
        logging.getLogger(__name__).warning(
            f"Making {role} vectors ({total:,}) with {encoder.name}, to keep in {cache_folder()}."
        )
        console = Console(stderr=True)
        for number in track(missing, "Embedding", console=console, transient=True, disable=not console.is_terminal):
            parts[number] = _make(paths[number], encoder, chunks[number], role)
    return np.concatenate([parts[number] for number in range(len(chunks))])


def _read(path: Path) -> Floats | None:
    """Return a file's vectors, or None if it is missing or fails its checksum."""
    try:
        with ZipFile(path) as archive:
            return np.load(BytesIO(archive.read("vectors.npy")))
    except (OSError, BadZipFile, KeyError, ValueError, EOFError, RuntimeError):
        return None


def _make(path: Path, encoder: Encoder, texts: Sequence[str], role: Role) -> Floats:
    """Embed texts and keep their vectors, unless another process does so first. A cache that fails is done without."""
    with ExitStack() as held:
        with suppress(OSError):
            held.enter_context(FileLock(path.with_suffix(".lock")))  # which makes the folder
        if (vectors := _read(path)) is None:
            vectors = encoder.encode(texts, role)
            with suppress(InputError), written_whole(path) as draft, draft.open("wb") as file:
                np.savez(file, vectors=vectors)
        return vectors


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
