"""Turning texts into vectors with an ONNX model."""

import hashlib
import json
import os
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np

from metasearch_agents.core.compute import Floats, map_blocks
from metasearch_agents.core.errors import InputError
from metasearch_sim.embeddings.download import TOKENIZER, find_model
from metasearch_sim.embeddings.settings import Embedding
from metasearch_sim.formats.versions import Version

Role = Literal["query", "document"]

_MAX_TOKENS = 256
_POOLED = "sentence_embedding"
_POOLINGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}
_TEXTS_PER_BLOCK = 4


class Encoder:
    """A model with its settings: the scenario's, or else those that sentence-transformers keeps in its folder.

    Texts are embedded one at a time, so a vector depends on no other text, even with quantised weights.

    Attributes:
        files: What it reads.
        key: The same for two encoders only if they give the same vectors.
    """

    def __init__(self, settings: Embedding, download: bool = False) -> None:
        self.name = str(settings.model)
        self._folder, self._weights = find_model(self.name, settings.weights, download)
        self._pooling = settings.pooling
        self._max_tokens = settings.max_tokens or self._said("sentence_bert_config.json").get("max_seq_length")
        self._max_tokens = self._max_tokens or _MAX_TOKENS
        prompts = self._said("config_sentence_transformers.json").get("prompts") or {}
        usual = prompts.get("query", ""), prompts.get("document") or prompts.get("passage", "")
        given = settings.query_prefix, settings.document_prefix
        self._prefixes = {
            role: default if own is None else own
            for role, own, default in zip(("query", "document"), given, usual, strict=True)
        }
        self.files = [self._folder / TOKENIZER, *sorted(self._weights.parent.glob(f"{self._weights.name}*"))]
        digests = [_digest(Version.of(file)) for file in self.files]
        self.key = json.dumps([digests, self._pooling or self._own_pooling(), self._max_tokens])

    def prefixed(self, texts: Sequence[str], role: Role) -> list[str]:
        """Return queries or documents as the model expects to be given them."""
        return [self._prefixes[role] + text for text in texts]

    def encode(self, texts: Sequence[str]) -> Floats:
        """Return a (texts, dimensions) array of float32 for one or more `prefixed` texts."""
        tokenizer, session = self._loaded
        inputs, outputs = ([each.name for each in side] for side in (session.get_inputs(), session.get_outputs()))
        output = _POOLED if _POOLED in outputs and not self._pooling else outputs[0]
        pooling = self._pooling or self._own_pooling()
        if output != _POOLED and pooling is None:
            raise InputError(
                f"the model {self.name} makes its vectors with layers that its ONNX file lacks. "
                "Embed the texts with sentence-transformers, and give the files as `vectors` and `query_vectors`."
            )

        def vector(text: str) -> Floats:
            tokens = tokenizer.encode(text)
            feed = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
            (states,) = session.run([output], {name: np.array([feed[name]], np.int64) for name in inputs})[0]
            return states if states.ndim == 1 else states[0].copy() if pooling == "cls" else states.mean(axis=0)

        try:
            blocks = map_blocks(lambda block: list(map(vector, texts[block])), len(texts), _TEXTS_PER_BLOCK)
        except Exception as error:  # onnxruntime's errors share no other base
            raise InputError(
                f"the model {self.name} could not embed a text ({error}). "
                "Check that it is a text encoder, and that max_tokens is within its limit."
            ) from None
        return np.concatenate(blocks, dtype=np.float32)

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
        tokenizer.enable_truncation(self._max_tokens)
        return tokenizer, session

    def _own_pooling(self) -> str | None:
        """Return the pooling that the folder asks for, or None if it asks for more than we can do."""
        config = self._said("1_Pooling/config.json")
        modes = [_POOLINGS.get(key) for key, on in config.items() if key.startswith("pooling_mode_") and on]
        modes = modes or [config.get("pooling_mode", "mean")]
        projects = any(module["type"].endswith("Dense") for module in self._said("modules.json"))
        return modes[0] if modes in (["mean"], ["cls"]) and not projects else None

    def _said(self, name: str) -> Any:
        """Return the contents of a JSON file in the model's folder, or nothing if it has none."""
        path = self._folder / name
        try:
            return json.loads(path.read_bytes()) if path.is_file() else {}
        except ValueError as error:
            raise InputError(f"{path} is not valid JSON ({error}). Fetch the model again.") from None


@lru_cache(maxsize=16)
def _digest(version: Version) -> str:
    with version.path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
