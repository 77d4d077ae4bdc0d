"""The `judged` world."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, ValidationInfo, model_validator

from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.registry import register
from metasearch_agents.world.judged import JudgedWorld
from metasearch_agents.world.world import World
from metasearch_sim.formats.corpus import Fields, read_numbers
from metasearch_sim.formats.judgements import read_judgements
from metasearch_sim.formats.paths import InputFile
from metasearch_sim.formats.versions import cached_by_version
from metasearch_sim.model.sources.assessed import AssessedSource
from metasearch_sim.model.sources.judged_collection import Files, TextCollection, read_collection

_BEIR_NAMES = {"documents": "corpus", "queries": "queries"}


@register("world", "judged")
class JudgedSource(AssessedSource):
    """Real documents, real queries and people's judgements, from a BEIR folder or from files.

    Gain is the grade over the top grade, and an unjudged document has none. Where judgements are by intent, each
    search has one intent, and only its grades count.
    """

    engine_kind = "lexical"
    default_measures = ("judged", "new-queries")

    class Params(AssessedSource.Params):
        has_text = True

        folder: str | None = Field(None, description="A folder in BEIR's layout, in place of the next three keys.")
        documents: InputFile = Field(description="A table of ids, titles and texts.")
        queries: InputFile = Field(description="A table of ids and texts. Only those with judgements are asked.")
        qrels: InputFile = Field(description="The judgements, by query or by query and intent.")
        split: str | None = Field(None, description="Which of a folder's judgements. Left out: test, or the only one.")
        intents: InputFile | None = Field(None, description="A table that gives each intent's category.")
        fields: Fields = Field(default_factory=Fields, description="Which column of the documents holds what.")
        taxonomy: InputFile | None = Field(None, description="A table of category, parent and label.")
        separator: str = Field("/", min_length=1, description="Without a taxonomy: what parts a category's path.")

        @model_validator(mode="before")
        @classmethod
        def _open_folder(cls, table: Any, info: ValidationInfo) -> Any:
            """Put the folder's files in its place. A file that is named outright comes first."""
            if not isinstance(table, Mapping):
                return table
            given = {key: value for key, value in table.items() if key not in ("folder", "split")}
            if table.get("split") is not None and (table.get("folder") is None or "qrels" in table):
                raise InputError("split chooses among a folder's judgements. Give it with folder, and without qrels.")
            if table.get("folder") is None:
                if not given.keys() >= {*_BEIR_NAMES, "qrels"}:
                    raise InputError("give a folder in BEIR's layout, or else documents, queries and qrels.")
                return given
            if given.keys() >= {*_BEIR_NAMES, "qrels"}:
                raise InputError("documents, queries and qrels are all given, so folder has no use. Leave it out.")
            folder = (
                (info.context.folder if info.context else Path()) / Path(str(table["folder"])).expanduser()
            ).absolute()
            if not folder.is_dir():
                raise InputError(f"there is no folder '{folder}'. Check the path, and unpack it if it is a zip file.")
            found = {key: _file_called(name, folder) for key, name in _BEIR_NAMES.items() if key not in given}
            return found | ({} if "qrels" in given else {"qrels": _judgements_in(folder, table.get("split"))}) | given

        @model_validator(mode="after")
        def _one_tree(self) -> Self:
            if self.taxonomy and self.separator != "/":
                raise InputError("give a taxonomy or a separator, not both.")
            return self

        def column(self, name: str) -> dict[str, float] | None:
            return _numbers(self.documents, self.fields, name, self.qrels)

    def read(self) -> TextCollection:
        params = self.params
        files = Files(params.documents, params.queries, params.qrels, params.intents, params.taxonomy, params.runs)
        collection = read_collection(files, params.fields, params.separator, params.order)
        if params.zipf and collection.popularity is not None:
            raise InputError(f"{params.queries} gives each query's popularity, so world.zipf has no use. Remove one.")
        return collection

    def default_engines(self) -> dict[str, dict[str, Any]]:
        """Return the runs or, if there are none, BM25 on everything and on the titles alone."""
        if self.params.runs:
            return {name: {"kind": "replayed"} for name in self.params.names}
        return {"bm25": {}} | ({"titles": {"field": "title"}} if any(self.collection.text.titles) else {})

    def build(self, draws: Draws, replicate: int) -> World:
        known, documents = self.collection, self.collection.documents
        if (lacking := documents.categories < 0).any():  # only relevant ones have a label, which must not show
            guessed = np.where(lacking, known.text.guessed_categories, documents.categories)
            documents = replace(documents, categories=guessed)
        parts = self.parts(documents, draws, replicate)
        return JudgedWorld(known.judgements, known.topics, known.runs, known.text, *parts)


@cached_by_version
def _numbers(documents: Path, fields: Fields, column: str, qrels: Path) -> dict[str, float] | None:
    return read_numbers(documents, fields, column, read_judgements(qrels)["doc"])


def _files_by_name(folder: Path) -> dict[str, Path]:
    """Return a folder's files by their names up to the first dot. Of `a.tsv` and `a.tsv.gz`, the former counts."""
    files = sorted((each for each in folder.iterdir() if each.is_file()), reverse=True) if folder.is_dir() else []
    usual = (".jsonl", ".tsv")
    files.sort(key=lambda file: any(suffix in usual for suffix in file.suffixes))
    return {file.name.partition(".")[0]: file for file in files if not file.name.startswith(".")}


def _file_called(name: str, folder: Path) -> Path:
    if name not in (files := _files_by_name(folder)):
        raise InputError(
            f"{folder} has no file called {name}. A BEIR folder holds corpus.jsonl, queries.jsonl and "
            "qrels/test.tsv. Name any other files as documents, queries and qrels."
        )
    return files[name]


def _judgements_in(folder: Path, split: object) -> Path:
    splits = _files_by_name(folder / "qrels")
    if not splits and split is None:
        return _file_called("qrels", folder)
    name = str(split) if split is not None else next(iter(splits)) if len(splits) == 1 else "test"
    if name not in splits:
        raise InputError(f"in {folder / 'qrels'}: {unknown('split', name, sorted(splits))} Choose one as world.split.")
    return splits[name]
