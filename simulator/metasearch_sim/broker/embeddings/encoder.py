"""Turning texts into vectors with an ONNX model."""

import hashlib
import os
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np

from metasearch_agents.core.compute import Floats, map_blocks
from metasearch_agents.core.errors import InputError
from metasearch_sim.broker.embeddings.folder import FILES, TOKENIZER, find_model, own_vectors_needed, read_recipe
from metasearch_sim.broker.embeddings.settings import Embedding
from metasearch_sim.formats.versions import Version

Role = Literal["query", "document"]

_POOLED = "sentence_embedding"
"""The output of an ONNX file that holds all of a model's modules."""
_TEXTS_PER_BLOCK = 4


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
