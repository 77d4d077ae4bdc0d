"""The corpus file: a row for each document, with its category and its text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl
from pydantic import Field

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import Parameters
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.world.text.index import TextIndex
from metasearch_sim.formats.tables import LINE, MissingColumn, read_table, refuse_rows
from metasearch_sim.formats.taxonomy import find_categories

MAX_DOCUMENTS = 2_000_000
_STAND_IN_TITLE = 80


class Fields(Parameters):
    """Which column holds what."""

    id: str | None = Field(None, description="Left out: `id` if there is one, or else the row's number.")
    title: str | None = Field(None, description="Left out: `title` if there is one, or else the text's start.")
    text: str = Field("text", description="The body.")
    category: str = Field("category", description="The document's one category.")


@dataclass(frozen=True, eq=False)
class Corpus:
    """Documents in the order of their ids, and their tree."""

    taxonomy: Taxonomy
    ids: Sequence[str]
    titles: Sequence[str]
    texts: Sequence[str]
    categories: Ints

    @cached_property
    def index(self) -> TextIndex:
        """The term counts."""
        return TextIndex(self.titles, self.texts)


def read_corpus(path: Path, fields: Fields, taxonomy: Taxonomy | None, separator: str | None) -> Corpus:
    """Read a corpus. Without a taxonomy, its categories are paths split at `separator`, or a flat list."""
    frame = _read_fields(path, fields)
    if not 0 < len(frame) <= MAX_DOCUMENTS:
        raise InputError(f"{path} has {len(frame):,} documents. Give from 1 to {MAX_DOCUMENTS:,}.")
    if frame["text"].is_null().all() and frame["title"].is_null().all():
        raise InputError(f"{path}: no document has a title or a text. Check world.fields.")
    if separator:
        parts = pl.col("category").str.split(separator).list.eval(pl.element().str.strip_chars())
        frame = frame.with_columns(parts.list.filter(pl.element() != "").list.join(separator).replace("", None))
    refuse_rows(path, frame, pl.col("category").is_null(), "the category is empty. Fill it in or remove the row.")
    refuse_rows(path, frame, pl.col("id").is_null(), "the id is empty. Give every document one.")
    frame = frame.with_columns(first=pl.col(LINE).first().over("id"))
    repeated = pl.col("first") != pl.col(LINE)
    refuse_rows(path, frame, repeated, "the id '{id}' was already used on line {first}. Keep one of the two.")
    taxonomy = taxonomy or _own_tree(path, frame["category"].unique().sort().to_list(), separator)

    text = pl.col("text").str.replace_all("\r\n", "\n", literal=True)
    start = text.str.slice(0, _STAND_IN_TITLE + 1).str.replace(rf"(?s)^(.{{{_STAND_IN_TITLE}}}).$", "${1}…")
    title = pl.coalesce("title", start.str.replace(r"\s+\S{0,20}…$", "…"), "id").str.replace_all(r"\s+", " ")
    frame = frame.select(
        "id", title, text.fill_null(""), category=pl.Series(find_categories(path, frame, taxonomy))
    ).sort("id")
    ids, titles, texts = (frame[name].to_list() for name in ("id", "title", "text"))
    return Corpus(taxonomy, ids, titles, texts, frame["category"].to_numpy(writable=True))


def _read_fields(path: Path, fields: Fields) -> pl.DataFrame:
    """Return the columns `id`, `title`, `text` and `category`, whatever the file calls them."""
    columns = {field: column or field for field, column in fields}
    wanted = [column for _, column in fields if column]
    try:
        frame = read_table(path, wanted, [field for field, column in fields if not column])
    except MissingColumn as error:
        raise InputError(f'{error} Name your columns in world.fields, as in {{ text = "abstract" }}.') from None
    number = pl.int_range(1, pl.len() + 1).cast(pl.String).str.zfill(len(str(len(frame))))
    absent = {"id": number, "title": pl.lit(None, pl.String)}
    return frame.select(
        LINE, **{field: column if column in frame else absent[field] for field, column in columns.items()}
    )


def _own_tree(path: Path, names: list[str], separator: str | None) -> Taxonomy:
    try:
        tree = Taxonomy.from_paths(names, separator or "\0")
    except InputError as error:
        raise InputError(f"{path}: {error} Check world.fields.category and world.separator.") from None
    spellings: dict[str, str] = {}
    for name in tree.names:
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise InputError(f"{path} has the categories '{other}' and '{name}'. Spell them the same way.")
    return tree
