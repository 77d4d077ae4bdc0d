"""The keys that say where vectors come from, which the `dense` engine and the `embeddings` personaliser share."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import Spec
from metasearch_sim.formats.paths import InputFile

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_OF_A_MODEL = ("weights", "pooling", "max_tokens", "query_prefix", "document_prefix")


def _folder_or_name(model: str, info: ValidationInfo) -> str:
    """Return a folder's absolute path, or else a Hugging Face name as it is."""
    folder = (info.context.folder if info.context else Path()) / Path(model).expanduser()
    if model and folder.is_dir():
        return str(folder.absolute())
    if not _HUB_NAME.fullmatch(model):
        raise InputError(f"'{model}' is neither a folder nor a Hugging Face name such as Xenova/all-MiniLM-L6-v2.")
    return model


class Embedding(Spec):
    """A model that turns text into vectors, or a file of vectors that are already made."""

    model: Annotated[str, AfterValidator(_folder_or_name)] | None = Field(
        None, description="A Hugging Face name, or a folder with an ONNX model and its tokenizer.json."
    )
    weights: str | None = Field(
        None, pattern=r"^[\w-][\w.-]*(/[\w-][\w.-]*)*\.onnx$", description="The model's file. Left out: model.onnx."
    )
    pooling: Literal["mean", "cls"] | None = Field(
        None, description="How tokens become one vector. Left out: as the model's folder says."
    )
    max_tokens: int | None = Field(
        None, ge=8, le=32_768, description="Where a text is cut. Left out: as the model's folder says, or else 256."
    )
    query_prefix: str | None = Field(None, description='Put before each query, such as "query: " for E5 models.')
    document_prefix: str | None = Field(None, description='Put before each document, such as "passage: ".')
    vectors: InputFile | None = Field(None, description="In place of a model: a file of the documents' own vectors.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if not self.model and (unused := [key for key in _OF_A_MODEL if getattr(self, key) is not None]):
            raise InputError(f"{unused[0]} is a setting of a model. Give `model` too, or leave it out.")
        return self

    @property
    def source(self) -> str:
        """A key that is the same for all settings which give documents the same vectors."""
        return self.model_dump_json(include={"model", "vectors", *_OF_A_MODEL})

    def check(self, scenario: Any) -> None:
        """Refuse a model or vectors in a world whose documents have no text."""
        if (self.model or self.vectors) and not scenario.world.has_text:
            raise InputError("a model or a file of vectors needs real text. Use a judged world or a corpus world.")
