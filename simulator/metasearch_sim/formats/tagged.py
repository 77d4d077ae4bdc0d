"""Documents as TREC tags them: `<DOC>`, with a `<DOCNO>` and other elements inside. This is SGML, and seldom XML."""

import re
from collections.abc import Mapping
from html import unescape
from pathlib import Path

import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.tables import LINE, refuse_rows

_OPENING = re.compile(r"<doc(?:\s[^<>]*)?>", re.IGNORECASE)
_TAGS = {"id": "docno", "title": "title|headline|head|hl|ti|doctitle", "text": "text", "category": "category"}
_NOT_TEXT = "docid", "docoldno", "dochdr", "script", "style"
_MARKUP = r"(?s)<!--.*?-->|</?[A-Za-z!][^<>]*>"


def is_tagged(text: str) -> bool:
    """Return whether a file's text is tagged documents."""
    return bool(re.match(r"\s*<", text) and _OPENING.search(text))


def parse_tagged(path: Path, text: str, named: Mapping[str, str]) -> pl.DataFrame:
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
