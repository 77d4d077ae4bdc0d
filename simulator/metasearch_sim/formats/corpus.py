"""The corpus file: a table with a row for each document, or TREC's `<DOC>` elements, which are seldom valid XML."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from html import unescape
from pathlib import Path
from typing import Any
from unicodedata import normalize

import polars as pl
from pydantic import Field

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import Parameters
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.world.text.collection import Text
from metasearch_sim.formats.tables import LINE, Columns, MissingColumn, load, parse_with_header, refuse_rows, tidied
from metasearch_sim.formats.taxonomy import find_categories, read_taxonomy
from metasearch_sim.formats.values import numbers

MAX_DOCUMENTS = 2_000_000
ONLY_CATEGORY = "documents"
"""The category of every document in a world that has no others."""

_STAND_IN_TITLE = 80
_ALIASES = {
    "id": ("doc_id", "document_id", "docno", "corpus_id", "paper_id", "article_id", "uid", "doc"),
    "passage_id": ("pid", "chunk_id"),
    "text": ("contents", "content", "body", "abstract", "passage"),
    "category": ("categories",),
}
_MS_MARCO = {2: ("id", "text"), 4: ("id", "url", "title", "text")}
_SAYS_NO_CATEGORY = ("id", "doc_id", "title", "text", "url", "metadata", "stance")
_FIRST_OF_A_LIST = r"""^\[\s*(?:'([^']*)'|"([^"]*)").*\]$"""
_OPENING = re.compile(r"<doc(?:\s[^<>]*)?>", re.IGNORECASE)
_TAGS = {"id": "docno", "title": "title|headline|head|hl|ti|doctitle", "text": "text", "category": "category"}
_NOT_TEXT = "docid", "docoldno", "dochdr", "script", "style"
_MARKUP = r"(?s)<!--.*?-->|</?[A-Za-z!][^<>]*>"


class Fields(Parameters):
    """Which column holds what."""

    id: str | None = Field(None, description="Left out: `id`, `_id`, `doc_id` or the like, or else the row's number.")
    title: str | None = Field(None, description="Left out: `title` if there is one, or else the text's start.")
    text: str = Field("text", description="The body. In place of `text`, `contents`, `body` or `abstract` will do.")
    category: str = Field("category", description="The document's category. Of a list, the first counts.")


@dataclass(frozen=True, eq=False)
class Corpus:
    """Documents in the order of their ids, and their tree.

    Attributes:
        has_ids: Whether the ids are the file's own. If not they are made up, and no other file can name them.
    """

    taxonomy: Taxonomy
    ids: Sequence[str]
    text: Text
    has_ids: bool


def read_corpus(path: Path, fields: Fields, tree: Path | None, separator: str | None) -> Corpus:
    """Read a corpus. Without a file of its `tree`, its categories are paths split at `separator`, or a flat list."""
    taxonomy = read_taxonomy(tree) if tree else None
    frame = read_documents(path, fields)
    has_ids, frame = "id" in frame, _with_ids(frame)
    if "category" not in frame:
        frame = frame.with_columns(category=pl.lit(ONLY_CATEGORY))
    frame = tidy_categories(frame, taxonomy, separator)
    refuse_rows(path, frame, pl.col("category").is_null(), "the category is empty. Fill it in or remove the row.")
    taxonomy = taxonomy or own_tree(path, frame["category"].unique().sort().to_list(), separator)
    rows = frame.with_columns(title=shown_title(), category=find_categories(path, frame, taxonomy)).sort("id")
    ids, titles, texts = (rows[name].fill_null("").to_list() for name in ("id", "title", "text"))
    text = Text(titles, texts, frame["id"].to_list(), rows["category"].to_numpy(writable=True))
    return Corpus(taxonomy, ids, text, has_ids)


def read_numbers(path: Path, fields: Fields, column: str, judged: pl.Series | None = None) -> dict[str, float] | None:
    """Return the numbers in a column of a corpus by id, without its empty cells, or None if it has no such column."""
    frame = read_documents(path, fields, judged, column)
    if "extra" not in frame:
        return None
    frame = frame.with_columns(number=numbers(path, frame, "extra"), column=pl.lit(column))
    wrong = pl.col("extra").is_not_null() & pl.col("number").is_null()
    refuse_rows(path, frame, wrong, "the {column} {extra!r} is not a number. Write one, or leave the cell empty.")
    return dict(_with_ids(frame).select("id", "number").drop_nulls().iter_rows())


def _with_ids(frame: pl.DataFrame) -> pl.DataFrame:
    numbered = "row-" + pl.row_index().add(1).cast(pl.String).str.zfill(len(str(len(frame))))
    return frame if "id" in frame else frame.with_columns(id=numbered)


def read_documents(path: Path, fields: Fields, judged: pl.Series | None = None, extra: str = "") -> pl.DataFrame:
    """Return `LINE`, `title` and `text`, and `id` and `category` if the file has them, whatever it calls them.

    `judged` holds the ids that a collection's judgements name. Without judgements categories are needed, so a file
    is refused if it lacks that column but has others that might be it. A table's column named `extra` comes too.
    """
    contents = load(path)
    if isinstance(contents, str) and re.match(r"\s*<", contents) and _OPENING.search(contents):
        frame = _read_tagged(path, contents, {field: tag for field, tag in fields if tag and tag != field})
    else:
        frame = _read_fields(path, contents, fields, extra, needs_categories=judged is None and not extra)
    if "passage_id" in frame:
        frame = frame.with_columns(id=_id_column(path, frame, judged)).drop("passage_id")
    if "title" not in frame:
        frame = frame.with_columns(title=pl.lit(None, pl.String))
    if not 0 < len(frame) <= MAX_DOCUMENTS:
        raise InputError(f"{path} has {len(frame):,} documents. Give from 1 to {MAX_DOCUMENTS:,}.")
    if frame["text"].is_null().all() and frame["title"].is_null().all():
        raise InputError(f"{path}: no document has a title or a text. Check world.fields.")
    if "id" in frame:
        refuse_rows(path, frame, pl.col("id").is_null(), "the id is empty. Give every document one.")
        message = "the id '{id}' was already used on line {first}. Keep one of the two."
        firsts = frame.with_columns(first=pl.col(LINE).first().over("id"))
        refuse_rows(path, firsts, pl.col("first") != pl.col(LINE), message)
    return frame.with_columns(pl.col("text").str.replace_all("\r\n", "\n", literal=True))


def shown_title() -> pl.Expr:
    """Return the title to show for a row of `read_documents`: its own, or else its text's start, or else its id."""
    start = pl.col("text").str.slice(0, _STAND_IN_TITLE + 1).str.replace(rf"(?s)^(.{{{_STAND_IN_TITLE}}}).$", "${1}…")
    return pl.coalesce("title", start.str.replace(r"\s+\S{0,20}…$", "…"), "id").str.replace_all(r"\s+", " ")


def tidy_categories(frame: pl.DataFrame, taxonomy: Taxonomy | None, separator: str | None) -> pl.DataFrame:
    """Return the frame with one category in each row, and no blank or empty level in a path.

    Of a list that was saved as text, the first counts. That is `['a', 'b']` or, if the taxonomy has each, `a b`.
    """
    category = tidied(pl.col("category")).str.replace(_FIRST_OF_A_LIST, "${1}${2}").replace(["", "[]"], None)
    if taxonomy:
        names = category.str.extract_all(r"[^\s,;|]+")
        listed = names.list.eval(pl.element().is_in(taxonomy.names)).list.all() & ~category.is_in(taxonomy.names)
        category = pl.when(listed).then(names.list.first()).otherwise(category)
    elif separator:
        parts = category.str.split(separator).list.eval(pl.element().str.strip_chars())
        category = parts.list.filter(pl.element() != "").list.join(separator).replace("", None)
    return frame.with_columns(category=category)


def _id_column(path: Path, frame: pl.DataFrame, judged: pl.Series | None) -> str:
    """Return `id` or `passage_id`: the one that has more of the judged ids or, with none, that tells rows apart."""
    if "id" not in frame or frame["id"].equals(frame["passage_id"]):
        return "passage_id"
    if judged is None:
        return "id" if frame["id"].is_unique().all() else "passage_id"
    documents, passages = (judged.is_in(frame[name].implode()).sum() for name in ("id", "passage_id"))
    if documents == passages > 0:
        raise InputError(
            f"{path} has ids of documents and of passages, and the judgements could be of either. "
            'Name their column in world.fields, as in { id = "passage_id" }.'
        )
    return "id" if documents > passages else "passage_id"


def _read_fields(path: Path, contents: Any, fields: Fields, extra: str, needs_categories: bool) -> pl.DataFrame:
    names = {field: column or field for field, column in fields} | ({} if fields.id else {"passage_id": "passage_id"})
    names |= {"extra": extra} if extra else {}
    named = [column for field, column in fields if column != Fields.model_fields[field].default]
    first = re.search(r"\S.*", contents) if isinstance(contents, str) and not named else None
    cells = first[0].rstrip().split("\t") if first else []
    headless = _MS_MARCO.get(len(cells), ()) if len(cells) < 3 or cells[1].startswith("http") else ()
    aliases = {field: others for field, others in _ALIASES.items() if names.get(field) == field}
    wanted = list(dict.fromkeys([names["text"], *named]))
    columns = Columns(wanted, list(names.values()), aliases, headless, [names["category"]])
    try:
        header, frame = parse_with_header(path, contents, columns)
        accounted_for = replace(columns, optional=[*columns.optional, *_SAYS_NO_CATEGORY]).found(header)
        # The category may be missing only if no spare column could be it, as in BEIR and MS MARCO.
        if needs_categories and len(set(accounted_for.values())) < sum(map(bool, header)):
            replace(columns, wanted=[*wanted, names["category"]]).places(path, header)
    except MissingColumn as error:
        raise InputError(f'{error} Name your columns in world.fields, as in {{ text = "summary" }}.') from None
    frame = frame.select(LINE, **{field: column for field, column in names.items() if column in frame})
    return frame.filter(pl.any_horizontal(pl.exclude(LINE, "extra").is_not_null())) if extra else frame


def own_tree(path: Path, names: list[str], separator: str | None) -> Taxonomy:
    """Return the tree that some categories make: paths split at `separator`, or else a flat list."""
    try:
        tree = Taxonomy.from_paths(names, separator or "\0")
    except InputError as error:
        raise InputError(f"{path}: {error} Check world.fields.category and world.separator.") from None
    spellings: dict[str, str] = {}
    for name in tree.names:
        if (other := spellings.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)) != name:
            raise InputError(f"{path} has the categories '{other}' and '{name}'. Spell them the same way.")
    return tree


def _read_tagged(path: Path, text: str, named: Mapping[str, str]) -> pl.DataFrame:
    """Return `LINE`, `id`, `title`, `text` and any `category`, each from the tag `named` for it or else its usual one.

    A document with no `<TEXT>`, such as a web page, has all that is outside its other fields as its text.
    """
    tags = _TAGS | {field: re.escape(tag) for field, tag in named.items()}
    parts, whole = pl.Series(_OPENING.split(text)), pl.col("whole")
    lines = 1 + parts.str.count_matches("\n", literal=True).cum_sum()
    frame = pl.DataFrame({LINE: lines[:-1], "whole": parts[1:]})
    refuse_rows(path, frame, whole.str.count_matches("(?i)</doc>") != 1, "this <DOC> has no </DOC>, or several.")
    found = {field: whole.str.extract_all(_element(tag)) for field, tag in tags.items()}
    others = whole.str.replace_all("|".join(map(_element, [*tags.values(), *_NOT_TEXT])), " ")
    body = pl.when(found["text"].list.len() > 0).then(found["text"].list.join(" "))
    values = {field: each.list.first() for field, each in found.items()}
    values["text"] = body if "text" in named else body.otherwise(others)
    frame = frame.select(LINE, **{field: _plain(value) for field, value in values.items()})
    for field, tag in named.items():
        if frame[field].is_null().all():
            raise InputError(f"{path}: no document has a <{tag}>. Check world.fields.{field}.")
    return frame if frame["category"].count() else frame.drop("category")


def _element(tags: str) -> str:
    return rf"(?is:<(?:{tags})(?:\s[^<>]*)?>.*?</(?:{tags})>)"


def _plain(tagged: pl.Expr) -> pl.Expr:
    """Return text without its markup, with entities spelt out and single spaces, or null if nothing is left."""
    text = tagged.str.replace_all(_MARKUP, " ").map_elements(unescape, pl.String)
    return text.str.replace_all(r"\s+", " ").str.strip_chars().replace("", None)
