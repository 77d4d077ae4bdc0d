"""How a model makes a vector from a text, as the files that sentence-transformers keeps in its folder say."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metasearch_agents.core.errors import InputError
from metasearch_sim.embeddings.settings import Embedding

FILES = (
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "tokenizer_config.json",
    "config.json",
    "1_Pooling/config.json",
)

_USUAL_TOKENS = 256
_NO_LIMIT = 10**6
"""Transformers writes a huge number where a tokenizer has no limit."""
_OLDER_POOLINGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}
_NOT_FOLLOWED = ("query_length", "document_length", "query_expansion", "processing_kwargs")
_MANUALS_MODEL = "Xenova/all-MiniLM-L6-v2"
"""A copy that lacks the files of its original, which takes the mean of at most 256 tokens and normalises it."""


@dataclass(frozen=True)
class ModelRecipe:
    """The steps before and after the network.

    Attributes:
        pooling: A mode of sentence-transformers' `Pooling`, or None if nothing says which.
        include_prompt: Whether the prefix's own tokens are pooled.
        more_layers: Whether the model has modules besides the network, its pooling and `Normalize`.
        dimensions: How many to keep, or None for all.
    """

    prefixes: dict[str, str]
    lower_case: bool
    max_tokens: int
    truncation_side: str
    pooling: str | None
    include_prompt: bool
    more_layers: bool
    normalise: bool
    dimensions: int | None


def read_recipe(folder: Path, settings: Embedding) -> ModelRecipe:
    """Return the recipe of `encode_query` and `encode_document`, with the scenario's keys over the folder's."""
    if settings.model == _MANUALS_MODEL:
        given = {"pooling": settings.pooling or "mean", "max_tokens": settings.max_tokens or _USUAL_TOKENS}
        settings = settings.model_copy(update=given)
    modules, transformer, model, tokenizer, network, pooling = (_read(folder / name) for name in FILES)
    if key := next(filter(transformer.get, _NOT_FOLLOWED), None):
        raise own_vectors_needed(settings, f"sets {key}, which is not followed here")
    limits = tokenizer.get("model_max_length"), network.get("max_position_embeddings")
    limit = min((each for each in limits if each and 0 < each < _NO_LIMIT), default=None)
    max_tokens = settings.max_tokens or transformer.get("max_seq_length")
    if modules and not (max_tokens or tokenizer):
        raise InputError(
            f"the model {settings.model} lacks tokenizer_config.json, which says where it cuts a text. "
            "Fetch it again (for a Hugging Face name, with --download), or give max_tokens."
        )
    prompts = model.get("prompts") or {}
    document = next((prompts[name] for name in ("document", "passage", "corpus") if name in prompts), "")
    kinds = [each["type"].split(".") for each in modules]
    layers = [kind[-1] if kind[0] == "sentence_transformers" else "custom" for kind in kinds]
    return ModelRecipe(
        prefixes={
            "query": (prompts.get("query") if settings.query_prefix is None else settings.query_prefix) or "",
            "document": (document if settings.document_prefix is None else settings.document_prefix) or "",
        },
        lower_case=transformer.get("do_lower_case", False),
        max_tokens=max_tokens or limit or _USUAL_TOKENS,
        truncation_side=tokenizer.get("truncation_side", "right"),
        pooling=settings.pooling or _pooling_mode(pooling),
        include_prompt=pooling.get("include_prompt", True),
        more_layers=layers not in ([], ["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]),
        normalise=layers[-1:] == ["Normalize"] or settings.model == _MANUALS_MODEL,
        dimensions=model.get("truncate_dim"),
    )


def own_vectors_needed(settings: Embedding, reason: str) -> InputError:
    """Return the error for a model whose vectors cannot be made here."""
    return InputError(
        f"the model {settings.model} {reason}. "
        "Embed the texts with sentence-transformers, and give the files as `vectors` and `query_vectors`."
    )


def _pooling_mode(config: dict[str, Any]) -> str | None:
    """Return the mode in either form of the file. Several, whose vectors are joined, are given as `a+b`."""
    older = [_OLDER_POOLINGS.get(key, key) for key, on in config.items() if key.startswith("pooling_mode_") and on]
    modes = config.get("pooling_mode", older)
    return modes if isinstance(modes, str) else "+".join(modes) or None


def _read(path: Path) -> Any:
    """Return the contents of a JSON file, or an empty dict if there is no such file."""
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON ({error}). Fetch the model again.") from None
