"""Turning texts into vectors with an ONNX model, as the model's folder says that sentence-transformers would."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np

from metasearch_agents.core.compute import Floats, map_blocks
from metasearch_agents.core.errors import InputError
from metasearch_sim.broker.embeddings.settings import Embedding
from metasearch_sim.formats.versions import Version

Role = Literal["query", "document"]

_POOLED = "sentence_embedding"
"""The output of an ONNX file that holds all of a model's modules."""
_TEXTS_PER_BLOCK = 4

TOKENIZER = "tokenizer.json"
FILES = (
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "tokenizer_config.json",
    "config.json",
    "1_Pooling/config.json",
)
_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub")
_USUAL_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_USUAL_TOKENS = 256
_NO_LIMIT = 10**6
"""Transformers writes a huge number where a tokenizer has no limit."""
_OLDER_POOLINGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}
_NOT_FOLLOWED = ("query_length", "document_length", "query_expansion", "processing_kwargs")
_MANUALS_MODEL = "Xenova/all-MiniLM-L6-v2"
"""A copy that lacks the files of its original, which takes the mean of at most 256 tokens and normalises it."""


class Encoder:
    """A model that gives the vectors that sentence-transformers would, or refuses.

    Texts are embedded one at a time, so a vector depends on no other text, even with quantised weights.

    Attributes:
        files: What it reads.
        key: The same for two encoders only if they give the same vectors.
    """

    def __init__(self, settings: Embedding, download: bool = False) -> None:
        self.name, self._settings = str(settings.model), settings
        self._folder, self._weights = find_model(self.name, settings.weights, download)
        self._recipe = read_recipe(self._folder, settings)
        weights = [self._folder / TOKENIZER, *sorted(self._weights.parent.glob(f"{self._weights.name}*"))]
        self.files = weights + [self._folder / name for name in FILES if (self._folder / name).is_file()]
        self.key = repr([[_digest(Version.of(file)) for file in weights], self._recipe, settings.pooling])

    def encode(self, texts: Sequence[str], role: Role) -> Floats:
        """Return a (texts, dimensions) array of float32 for one or more texts."""
        session, recipe = self._loaded[1], self._recipe
        prefix, unpooled = recipe.prefixes[role], 0
        if prefix and not recipe.include_prompt:
            special = self._tokens(prefix).special_tokens_mask
            unpooled = len(special) - special[-1]
        inputs, outputs = ([each.name for each in side] for side in (session.get_inputs(), session.get_outputs()))
        output = _POOLED if _POOLED in outputs and not (self._settings.pooling or unpooled) else outputs[0]
        if output != _POOLED:
            self._check_pooling()

        def vector(text: str) -> Floats:
            tokens = self._tokens(prefix + text)
            feed = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
            (states,) = session.run([output], {name: np.array([feed[name]], np.int64) for name in inputs})[0]
            if states.ndim == 1:
                return states
            return states[unpooled].copy() if recipe.pooling == "cls" else states[unpooled:].mean(axis=0)

        try:
            blocks = map_blocks(lambda block: list(map(vector, texts[block])), len(texts), _TEXTS_PER_BLOCK)
        except Exception as error:  # onnxruntime's errors share no other base
            raise InputError(
                f"the model {self.name} could not embed a text ({error}). "
                "Check that it is a text encoder, and that max_tokens is within its limit."
            ) from None
        vectors = np.concatenate(blocks, dtype=np.float32)
        return (to_unit_length(vectors) if recipe.normalise else vectors)[:, : recipe.dimensions]

    def _tokens(self, text: str) -> Any:
        return self._loaded[0].encode(text.lower() if self._recipe.lower_case else text)

    def _check_pooling(self) -> None:
        """Refuse to make a vector from the tokens' states, unless that can be done as the model does it."""
        if self._recipe.more_layers:
            raise own_vectors_needed(self._settings, "makes its vectors with layers that its ONNX file lacks")
        if self._recipe.pooling is None:
            raise InputError(
                f"the model {self.name} has no 1_Pooling/config.json to say how its tokens become one vector. "
                'Give pooling = "mean" or "cls", and any max_tokens and prefixes, as its model card says.'
            )
        if self._recipe.pooling not in ("mean", "cls"):
            raise own_vectors_needed(self._settings, f"pools by {self._recipe.pooling}, which is not done here")

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # else the library reports to its maker over HTTPS
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # each of our own threads embeds a text
        try:
            tokenizer = Tokenizer.from_file(str(self._folder / TOKENIZER))
            session = onnxruntime.InferenceSession(self._weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # neither library has a base class for its errors
            raise InputError(f"cannot load the model in {self._folder} ({error}). Fetch it again.") from None
        tokenizer.no_padding()
        tokenizer.enable_truncation(self._recipe.max_tokens, direction=self._recipe.truncation_side)
        return tokenizer, session


def to_unit_length(vectors: Floats) -> Floats:
    """Scale each row to length 1 in place, and return them. Zeros stay zeros."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return np.divide(vectors, lengths, out=vectors, where=lengths > 0)


@lru_cache(maxsize=16)
def _digest(version: Version) -> str:
    with version.path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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


def find_model(model: str, weights: str | None, download: bool) -> tuple[Path, Path]:
    """Return a model's folder and its ONNX file. No server is contacted unless they are missing and `download` is set.

    Args:
        model: An absolute path, or a Hugging Face name.
        weights: The ONNX file's path within the folder, or None for the usual one.
        download: Whether the caller allows a download.
    """
    if not all(map(find_spec, _LIBRARIES)):
        raise InputError(
            f"the model {model} needs the extra `dense`. In the checkout, run: pip install '.[dense]'. "
            "Or give your own vectors, which need no extra."
        )
    from huggingface_hub import try_to_load_from_cache

    names, folder = [weights] if weights else list(_USUAL_WEIGHTS), Path(model)
    if not folder.is_absolute():
        cached = try_to_load_from_cache(model, TOKENIZER)
        here = isinstance(cached, str) and _weights_in(folder := Path(cached).parent, names)
        if download and not (here and (folder / "tokenizer_config.json").is_file()):
            folder = _download(model, names)
        elif not here:
            raise InputError(
                f"the model {model} is not on this machine, and nothing was downloaded. Allow one download from "
                "Hugging Face with --download (download=True in Python), or set `model` to a folder with a copy."
            )
    if not (found := _weights_in(folder, names)):
        raise InputError(
            f"the model {model} must have {TOKENIZER} and {' or '.join(names)}. Choose a model that was exported "
            "to ONNX, such as Xenova/all-MiniLM-L6-v2, or name its file in `weights`."
        )
    return folder, found


def _weights_in(folder: Path, names: list[str]) -> Path | None:
    present = (folder / name for name in names if (folder / name).is_file() and (folder / TOKENIZER).is_file())
    return next(present, None)


def _download(name: str, weights: list[str]) -> Path:
    """Fetch the weights last, so that a model whose weights are there is whole."""
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(name, allow_patterns=[TOKENIZER, *FILES, *(f"{each}?data" for each in weights)])
        return Path(snapshot_download(name, allow_patterns=weights))
    except Exception as error:  # the client raises its own errors, its HTTP library's and the system's
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"could not download the model {name}: {cause} Check its name and the connection, "
            "or set `model` to a folder with a copy."
        ) from None
