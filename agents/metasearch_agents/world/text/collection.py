"""The documents' real text, the categories and vectors worked out from it, and the worlds that have it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, one_blas_thread
from metasearch_agents.core.draws import Draws
from metasearch_agents.world.text.index import Sparse, TextIndex
from metasearch_agents.world.world import World

_FOLDS = 5
_MOST_EXAMPLES = 50_000
_MOST_TERMS = 100_000
_MOST_CELLS = 20_000_000
"""Bounds the classifier's weights, and each block of its scores."""
_EASY_FIT = 1_000_000
"""Examples times categories, above which the classifier stops its search sooner."""
_DIMENSIONS = 128


@dataclass(frozen=True, eq=False)
class Text:
    """What there is to search. Every replicate and engine shares it, and whatever is made from it.

    Attributes:
        titles: Each document's title, which may be empty.
        bodies: Each document's body.
        file_ids: The documents' ids, in the order of their file.
        categories: The category that a person gave each document, or -1.
        groups: For documents that were labelled together, a number that they share. None if each stands alone.
        stemmer: The stemmer for engines that do not name their own.
    """

    titles: Sequence[str]
    bodies: Sequence[str]
    file_ids: Sequence[str]
    categories: Ints
    groups: Ints | None = None
    stemmer: str = "none"
    _indexes: dict[str, TextIndex] = field(default_factory=dict, repr=False)

    def index(self, stemmer: str | None = None) -> TextIndex:
        """Return the term counts under a stemmer, as `TextIndex` names them."""
        stemmer = stemmer or self.stemmer
        if stemmer not in self._indexes:
            self._indexes[stemmer] = TextIndex(self.titles, self.bodies, stemmer)
        return self._indexes[stemmer]

    @cached_property
    def passages(self) -> list[str]:
        """Each document's title and body as one line."""
        return [" ".join(f"{title} {body}".split()) for title, body in zip(self.titles, self.bodies, strict=True)]

    @cached_property
    def guessed_categories(self) -> Ints:
        """Each document's category, as guessed by a classifier that saw neither it nor its group."""
        return guess_categories(self.index(), self.categories, self.groups)

    @cached_property
    def latent_vectors(self) -> Floats:
        """A vector for each document that needs no model: the truncated SVD of TF-IDF (Deerwester and others, 1990)."""
        from sklearn.utils.extmath import randomized_svd

        features = _tf_idf(self.index(), _MOST_TERMS)
        if not features.nnz:
            return np.zeros((features.shape[0], 1), np.float32)
        with one_blas_thread():
            *_, axes = randomized_svd(features, _DIMENSIONS, n_iter=4, random_state=0)
        return features @ axes.T


class TextWorld(World):
    """A world whose documents have real `text`, which engines can search."""

    def __init__(self, text: Text, *parts: Any) -> None:
        super().__init__(*parts)
        self.text = text


def guess_categories(index: TextIndex, labels: Ints, groups: Ints | None = None) -> Ints:
    """Return a category for every document, from a linear SVM on TF-IDF that was trained on the other folds.

    Args:
        index: The documents' terms.
        labels: Each document's category, or -1 if it has none. At least one has.
        groups: Each labelled document's group, all of which falls in one fold. An unlabelled document joins the
            group that it is most like, so that whether it has a label cannot be told from its guess.
    """
    from sklearn.svm import LinearSVC

    known, draws = labels >= 0, Draws(0).stream("categories")
    classes = np.unique(labels[known])
    guesses = np.full(len(labels), classes[0], np.int32)
    features = _tf_idf(index, min(_MOST_TERMS, _MOST_CELLS // len(classes)))
    if len(classes) == 1 or not features.nnz:
        return guesses
    groups = np.arange(len(labels)) if groups is None else _nearest_groups(features, known, groups)
    folds = draws.stream("folds").permutation(int(groups.max()) + 1)[groups] % _FOLDS
    shuffled = draws.stream("examples").permutation(len(labels))
    for fold in range(_FOLDS):
        examples = shuffled[(known & (folds != fold))[shuffled]][:_MOST_EXAMPLES]
        own = np.flatnonzero(folds == fold)
        if len(seen := np.unique(labels[examples])) < 2:
            guesses[own] = (*seen, classes[0])[0]
        elif len(own):
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The number of unique classes")  # many small categories are usual
                tolerance = 0.1 if len(examples) * len(seen) < _EASY_FIT else 1.0
                classifier = LinearSVC(C=0.5, dual=True, tol=tolerance, random_state=0)
                classifier.fit(features[examples], labels[examples])
            for block in np.array_split(own, 1 + len(own) * len(classes) // _MOST_CELLS):
                guesses[block] = classifier.predict(features[block])
    return guesses


def _tf_idf(index: TextIndex, most_terms: int) -> Sparse:
    """Return (documents, terms) rows of unit length, over the commonest terms that two documents or more have."""
    from sklearn.feature_extraction.text import TfidfTransformer

    counts = index.counts["all"]
    frequencies = np.diff(counts.indptr)
    terms = np.argsort(-frequencies, kind="stable")[: min(most_terms, np.count_nonzero(frequencies > 1))]
    features = counts[terms].T.tocsr()
    return TfidfTransformer(sublinear_tf=True).fit_transform(features) if features.nnz else features


def _nearest_groups(features: Sparse, known: Bools, groups: Ints) -> Ints:
    """Return each document's group, numbered from 0: its own, or else the one whose mean it is most like."""
    from scipy.sparse import csr_array
    from sklearn.preprocessing import normalize

    nearest, members, others = np.zeros(len(known), np.int32), np.flatnonzero(known), np.flatnonzero(~known)
    names, nearest[members] = np.unique(groups[members], return_inverse=True)
    membership = csr_array((np.ones(len(members), np.float32), (nearest[members], members)), (len(names), len(known)))
    means = normalize(membership @ features).T
    for block in np.array_split(others, 1 + len(others) * len(names) // _MOST_CELLS):
        nearest[block] = (features[block] @ means).toarray().argmax(axis=1)
    return nearest
