"""Splitting text into words, and folding words into the terms that are matched.

Chinese, Japanese, Thai, Lao, Khmer and Burmese put no spaces between words. There each character is a word, and each
pair of neighbouring characters is a term as well.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from Stemmer import Stemmer

from metasearch_agents.core.compute import Bools, Floats, Ints

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
JOINERS = "-\u200c"
"""A hyphen or a Persian half-space parts two words, but is kept with the first so that it can be shown."""

_WORD = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED}]+[{JOINERS}]?|{UNSPACED}"
_PUNCTUATION = r"[^\s\p{L}\p{M}\p{N}]+"
_UNWRITTEN = f"[{JOINERS}\u0640\u064b-\u065f\u0670]"  # and the Arabic stretch mark and short vowels
_LETTER_FORMS = {
    **dict(zip("يىكةۀأإ۰۱۲۳۴۵۶۷۸۹٠١٢٣٤٥٦٧٨٩", "ییکههاا" + "0123456789" * 2, strict=True)),
    # Small letters that do not come back from their capitals: ß, Turkish ı and İ, and the Greek final sigma.
    **dict(zip(["ß", "ı", "i\u0307", *"ςάέήίόύώ"], ["ss", "i", "i", *"σαεηιουω"], strict=True)),
}
_MORE_STOP_WORDS = """
    based new novel toward towards using via
    و در به از که این آن را با برای تا بر یا هم نیز اما اگر هر یک است هست بود شد شده شود کرد کند کرده دارد
    خود ها های هایی می نمی ای ی تر ترین پس بین روی
    的 了 是 和 与 及 或 在 の は が を に と で
"""
_LANGUAGES = "DANISH DUTCH FRENCH GERMAN ITALIAN NORWEGIAN PORTUGUESE RUSSIAN SPANISH SWEDISH"
_LANGUAGE_SHARE = 0.2


@dataclass(frozen=True)
class Tokens:
    """Some texts as one stream of tokens.

    Attributes:
        words: The distinct tokens, as written.
        codes: Each token's place in `words`.
        rows: The text that each token comes from.
    """

    words: pl.Series
    codes: Ints
    rows: Ints

    @classmethod
    def of(cls, lists: pl.Series) -> "Tokens":
        """Flatten a list of tokens for each text."""
        stream = lists.explode().drop_nulls()
        words = stream.unique(maintain_order=True)
        codes = stream.cast(pl.Enum(words)).to_physical().to_numpy()
        return cls(words, codes, np.repeat(np.arange(len(lists), dtype=np.int32), lists.list.len().to_numpy()))


def words_and_punctuation(texts: pl.Series) -> Tokens:
    """Split texts into words and runs of punctuation, in order."""
    return Tokens.of(texts.str.extract_all(f"{_WORD}|{_PUNCTUATION}"))


def index_words(texts: pl.Series) -> Tokens:
    """Return everything by which texts can be found: their words, and their pairs of unspaced characters."""
    return Tokens.of(_with_pairs(texts.str.extract_all(_WORD), texts))


def query_words(texts: pl.Series) -> Tokens:
    """Return what queries look for. An unspaced character counts by itself only if it stands alone."""
    return Tokens.of(_with_pairs(texts.str.replace_all(UNSPACED + "{2,}", " ").str.extract_all(_WORD), texts))


def _with_pairs(words: pl.Series, texts: pl.Series) -> pl.Series:
    if not texts.str.contains(UNSPACED * 2).any():
        return words
    shifted = texts.str.replace_all(f"{UNSPACED}({UNSPACED}*)", " ${1}")
    return words.list.concat([each.str.extract_all(UNSPACED * 2) for each in (texts, shifted)])


def _lower(words: pl.Series) -> pl.Series:
    return words.str.replace_all(f"{_UNWRITTEN}|{_PUNCTUATION}", "").str.normalize("NFKC").str.to_lowercase()


def fold(words: pl.Series) -> list[str]:
    """Return each word's term: one case, one form of each Arabic letter and digit, and no English plural.

    A term need not be a word: `cache` and `caches` both give `cach`. Punctuation gives an empty term.
    """
    terms = (
        _lower(words)
        .str.replace_many(_LETTER_FORMS)
        .str.replace("^([a-z]+[^ae])ies?$", "${1}y")
        .str.replace("^([a-z]+(?:ss|us|x|ch|sh))es?$", "${1}")
        .str.replace("^([a-z]{2,}[^isuw]|[a-z]+[ao]w|[a-z]{2,}ew)s$", "${1}")
    )
    return terms.to_list()


def stem(words: pl.Series, language: str) -> list[str]:
    """Return each word's term by the Snowball stemmer of a language, in one case and with one form of each letter."""
    stems = Stemmer(language, 0).stemWords(_lower(words).to_list())
    return pl.Series(stems, dtype=pl.String).str.replace_many(_LETTER_FORMS).to_list()


def stop_terms(terms: Sequence[str], counts: Floats) -> tuple[str, Bools]:
    """Return a text's language, and which of its folded terms carry no subject, given how often each occurs.

    English, Persian, Chinese and Japanese function words always count. Those of another language count only if they
    make up a fifth of the text, and more than English's, since `die` and `war` are not stop words everywhere.
    """
    from bm25s import stopwords

    lists = {language.lower(): getattr(stopwords, f"STOPWORDS_{language}") for language in _LANGUAGES.split()}
    lists["english"] = [*stopwords.STOPWORDS_EN_PLUS, *_MORE_STOP_WORDS.split()]
    series = pl.Series(terms, dtype=pl.String)
    listed = {language: series.is_in(fold(pl.Series(words))).to_numpy() for language, words in lists.items()}
    uses = {language: counts[own].sum() for language, own in listed.items()}
    least = max(_LANGUAGE_SHARE * counts.sum(), uses["english"])
    written = ["english", *(language for language in uses if uses[language] > least)]
    return max(written, key=uses.__getitem__), np.any([listed[language] for language in written], axis=0)
