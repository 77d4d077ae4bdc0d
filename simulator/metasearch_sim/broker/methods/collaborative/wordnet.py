"""The nouns of WordNet, read by NLTK from its own data or from a system copy such as Debian's wordnet-base."""

import io
import os
import warnings
from functools import cache
from pathlib import Path
from typing import Any

from metasearch_agents.core.errors import InputError

_DEBIAN = "/usr/share/wordnet"
_LEXICOGRAPHER_FILES = 45


def locate() -> Any:
    """Return the folder that `WNSEARCHDIR` names, or else NLTK's copy of WordNet, or else Debian's."""
    try:
        import nltk
    except ImportError:
        raise InputError(
            "WordNet classes need NLTK. Run pip install '.[wordnet]' in the checkout, or use classes = 'categories'."
        ) from None
    named = os.environ.get("WNSEARCHDIR")
    for resource in () if named else ("corpora/wordnet", "corpora/wordnet.zip/wordnet/"):
        try:
            return nltk.data.find(resource)
        except LookupError:
            continue
    folder = str(Path(named or _DEBIAN).resolve())
    if not Path(folder, "data.noun").is_file():
        raise InputError(
            f"WordNet is not in {folder}. Install Debian's wordnet-base, run `python -m nltk.downloader wordnet`, "
            "or set WNSEARCHDIR to the folder that holds data.noun."
        )
    if folder not in nltk.data.path:
        nltk.data.path.append(folder)  # NLTK reads a corpus only from a folder on this list
    return folder


@cache
def reader() -> Any:
    """Return NLTK's reader. Loading it takes a few seconds."""
    root = locate()
    from nltk.corpus.reader import WordNetCorpusReader

    class NounReader(WordNetCorpusReader):
        def open(self, file: str) -> Any:
            """Debian leaves out the names of the lexicographers' files, which we never use."""
            if file == "lexnames":
                return io.StringIO("".join(f"{n} file.{n} 0\n" for n in range(_LEXICOGRAPHER_FILES)))
            return super().open(file)

        def map_wn(self, version: str = "wordnet") -> None:
            """Skip the mapping for other languages, which needs NLTK's own copy."""

    with warnings.catch_warnings(action="ignore"):  # that there are no other languages
        return NounReader(root, None)


def lineage(words: list[str]) -> tuple[str, ...]:
    """Return the synsets from `entity` down to a keyword's sense, or nothing if WordNet has none of its words.

    The sense is that of its longest phrase that is a noun; among equals, the most specific, then the first.
    """
    for length in range(min(len(words), 3), 0, -1):
        phrases = ("_".join(words[start : start + length]) for start in range(len(words) - length + 1))
        if found := max(map(_first_sense, phrases), key=len):
            return found
    return ()


@cache
def _first_sense(phrase: str) -> tuple[str, ...]:
    """Return the longest hypernym path to a phrase's commonest sense, or nothing for a number or a short word."""
    senses = reader().synsets(phrase, "n") if len(phrase) > 2 and not phrase.isdigit() else []
    paths = senses[0].hypernym_paths() if senses else []
    return max(sorted(tuple(each.name() for each in path) for path in paths), key=len, default=())
