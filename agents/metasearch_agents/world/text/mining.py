"""Finding the words and phrases that people might type, in the titles and openings of documents.

A phrase is up to four words, or two to eight unspaced characters. It is whole if no one neighbour goes with
most of its occurrences: that keeps `large language models` and `机器学习`, and drops `large language` and
`器学`, without a dictionary.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.world.text.words import JOINERS, UNSPACED, fold, stop_terms, words_and_punctuation

_MOST_DOCUMENTS_PER_CATEGORY = 2_000
_OPENING_CHARACTERS = 250
_LEAST_CHARACTERS_IN_ALL = 500_000
_OPENING_WEIGHT = 0.1
_WIDEST_PHRASE = 8
_BOUND_SHARE = 0.6
_LONGEST_NAVIGATIONAL = 60
_CHOICE = Draws(0).stream("mining")


@dataclass(frozen=True)
class Asked:
    """A query, and whatever is known of why it is asked.

    Attributes:
        category: One that it is asked with.
        popularity: How often it is asked, relative to all others.
        document: The one document wanted, if it is navigational.
    """

    text: str
    category: int | None = None
    popularity: float | None = None
    document: int | None = None


def mine(titles: Sequence[str], texts: Sequence[str], categories: Ints, count: int, navigational: float) -> list[Asked]:
    """Return about `count` queries, or fewer if the text has no more, with some for every category.

    Categories share the queries by the square root of their size. Each takes its most telling phrases; one
    that has none is asked for by the title of one of its documents. The same corpus gives the same queries.
    """
    sizes = np.bincount(categories)
    shuffled = _CHOICE.permutation(len(titles))
    order = pl.DataFrame({"doc": shuffled, "category": categories[shuffled]})
    sample = order.filter(pl.int_range(pl.len()).over("category") < _MOST_DOCUMENTS_PER_CATEGORY)["doc"]
    length = max(_OPENING_CHARACTERS, _LEAST_CHARACTERS_IN_ALL // len(sample))
    stream = _Stream([part for doc in sample for part in (titles[doc], texts[doc][:length])])
    ranked = _rank(stream, categories[sample.to_numpy()], sizes)
    chosen = ranked.unique("phrase", keep="first", maintain_order=True).head(round(count * (1 - navigational)))
    firsts = ranked.filter(pl.col("rank") == 1)
    rows = pl.concat([chosen, firsts]).unique(["phrase", "category"], keep="first", maintain_order=True)
    shown = stream.show(rows.unique("phrase", keep="first", maintain_order=True))
    asked = [Asked(shown[phrase], category) for phrase, category in rows.select("phrase", "category").rows()]

    lacking = order.filter(~pl.col("category").is_in(firsts["category"].to_list()))
    for doc, category in lacking.unique("category", keep="first", maintain_order=True).rows():
        asked.append(Asked(_as_query(titles[doc]), category))
    wanted = round(len(asked) * navigational / (1 - navigational))
    return asked + _known_items(titles, shuffled, {each.text for each in asked}, wanted)


def _as_query(title: str) -> str:
    return " ".join(title.lower().split()).rstrip(".…") or title


def _known_items(titles: Sequence[str], order: Ints, taken: set[str], count: int) -> list[Asked]:
    """Ask for documents by their titles: ones that no other has, and short ones while they last."""
    frame = pl.DataFrame({"doc": order, "text": [_as_query(titles[doc]) for doc in order.tolist()]})
    text = pl.col("text")
    frame = frame.filter(text.is_unique() & ~text.is_in(list(taken)))
    frame = frame.sort(text.str.len_chars().clip(_LONGEST_NAVIGATIONAL), maintain_order=True)
    return [Asked(text, document=doc) for doc, text in frame.head(count).rows()]


class _Stream:
    """The tokens of some texts, titles and openings by turns, each text closed by punctuation."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.tokens = tokens = words_and_punctuation(pl.Series(texts, dtype=pl.String) + " .")
        terms, numbers = np.unique(np.array(fold(tokens.words), object), return_inverse=True)
        self.size, self.term = len(terms), numbers[tokens.codes]
        self.is_word = (terms != "")[self.term]
        self.unspaced = tokens.words.str.contains(UNSPACED).to_numpy()[tokens.codes]
        self.joined = tokens.words.str.contains(f".[{JOINERS}]$").to_numpy()[tokens.codes] & self.is_word
        self.stop = stop_terms(terms.tolist(), np.bincount(self.term) * (terms != ""))[1][self.term]
        self.slight = tokens.words.str.contains(r"^(\d+|\p{Latin})$").to_numpy()[tokens.codes]

    def phrases(self) -> Iterator[tuple[int, Ints, Ints]]:
        """Yield each length in tokens, where whole phrases of that length start, and a number for each."""
        follows_join = np.roll(self.joined, 1)
        edge = ~self.stop & ~self.slight
        widths = np.append(0, np.cumsum(np.where(self.unspaced, 1, 2)))
        gap = self.stop & ~self.joined & ~follows_join
        gaps = np.append(0, np.cumsum(gap))
        starts = np.flatnonzero(self.is_word)
        grams = self.term[starts]
        for length in range(1, _WIDEST_PHRASE + 1):
            counts = np.bincount(grams)
            starts, grams = starts[counts[grams] > 1], grams[counts[grams] > 1]
            # Two neighbouring n-grams make an (n+1)-gram, which tells how bound each of them is.
            left = np.flatnonzero(np.diff(starts) == 1)
            keys = grams[left] * self.size + self.term[starts[left] + length]
            _, longer, longer_counts = np.unique(keys, return_inverse=True, return_counts=True)
            bound = np.zeros_like(counts)
            np.maximum.at(bound, grams[left], longer_counts[longer])
            np.maximum.at(bound, grams[left + 1], longer_counts[longer] * ~gap[starts[left]])
            ends = starts + length
            width = widths[ends] - widths[starts]
            whole = (bound <= np.maximum(_BOUND_SHARE * counts, 1))[grams] & (gaps[ends] == gaps[starts])
            whole &= edge[starts] & edge[ends - 1] & ~follows_join[starts] & ~self.joined[ends - 1]
            whole &= (width > 1) & (width <= _WIDEST_PHRASE)
            yield length, starts[whole], grams[whole]
            starts, grams = starts[left], longer

    def show(self, phrases: pl.DataFrame) -> dict[int, str]:
        """Return each phrase as it is written at its `start`, in lower case."""
        words = self.tokens.words.to_list()
        shown = {}
        for phrase, start, length in phrases.select("phrase", "start", "length").rows():
            text = words[self.tokens.codes[start]]
            for at in range(start + 1, start + length):
                tight = self.joined[at - 1] or self.unspaced[at - 1] or self.unspaced[at]
                text += ("" if tight else " ") + words[self.tokens.codes[at]]
            shown[phrase] = text.lower()
        return shown


def _rank(stream: _Stream, categories: Ints, sizes: Ints) -> pl.DataFrame:
    """Return (phrase, category) pairs in the order in which they are taken.

    A phrase tells of a category by `use × log(lift) × sqrt(length)`. Use is the number of the category's
    documents that have it, those with it only in the opening counting a tenth; lift is its rate there over
    its rate everywhere.
    """
    found = []
    for length, starts, grams in stream.phrases():
        docs, in_opening = np.divmod(stream.tokens.rows[starts], 2)
        columns = {"phrase": grams * _WIDEST_PHRASE + length - 1, "start": starts, "doc": docs}
        found.append(pl.DataFrame({**columns, "title": in_opening == 0}).with_columns(length=length))
    uses = pl.concat(found).unique(["phrase", "doc"], keep="first", maintain_order=True)
    pairs = (
        uses.with_columns(category=categories[uses["doc"].to_numpy()])
        .group_by("phrase", "category")
        .agg(pl.col("start", "length").min(), pl.col("title").sum(), docs=pl.len())
        .with_columns(everywhere=pl.col("docs").sum().over("phrase"))
        .filter(pl.col("docs") > 1)
    )
    category = pairs["category"].to_numpy()
    lift = pl.col("docs") / pl.col("everywhere") * (len(categories) / np.bincount(categories)[category])
    use = pl.col("title") + _OPENING_WEIGHT * (pl.col("docs") - pl.col("title"))
    score = use * (lift + 0.01).log() * pl.col("length").sqrt()  # the 0.01 serves a corpus of one category
    return (
        pairs.with_columns(score=score, share=np.sqrt(sizes[category]))
        .filter(pl.col("score") > 0)
        .sort(-pl.col("score"), "start", "length")
        .with_columns(rank=pl.int_range(1, pl.len() + 1).over("category"))
        .sort(pl.col("rank") / pl.col("share"), "category")
    )
