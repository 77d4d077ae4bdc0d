import numpy as np

from metasearch_agents.world.text.collection import Text, guess_categories
from metasearch_agents.world.text.index import TextIndex


def index_of(texts):
    return TextIndex([""] * len(texts), texts)


def test_categories_are_guessed_from_words_that_other_documents_share():
    labels = np.tile([1, 2, 3], 30)
    texts = [f"topic{label} filler{number % 7}" for number, label in enumerate(labels)]
    known = np.where(np.arange(90) < 75, labels, -1)
    assert guess_categories(index_of(texts), known).tolist() == labels.tolist()


def test_a_documents_own_label_never_reaches_its_guess():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in rng.integers(500, size=20)) for _ in range(200)]
    labels = rng.integers(1, 3, 200)
    guesses = guess_categories(index_of(texts), labels)
    assert (guesses == labels).mean() < 0.62  # a classifier that had seen them would be right about all
    labels[7] = 3 - labels[7]
    assert guess_categories(index_of(texts), labels)[7] == guesses[7]


def test_nor_does_its_groups_and_having_a_label_does_not_show():
    groups = np.repeat(np.arange(20), 6)
    labels, texts = 1 + groups, [f"query{group} common" for group in groups]
    known = np.where(np.arange(120) % 2, labels, -1)
    guesses = guess_categories(index_of(texts), known, groups)
    assert not (guesses == labels).any()
    assert (guesses[::2] == guesses[1::2]).all()


def test_too_little_to_learn_from_still_gives_a_category():
    assert set(guess_categories(index_of(["a b", "c", "a"]), np.array([4, 5, -1]))) <= {4, 5}
    assert guess_categories(index_of(["x", "y"]), np.array([4, 5])).tolist() == [4, 4]


def test_latent_vectors_keep_the_documents_similarities():
    vectors = Text([""] * 4, ["cat dog", "dog cat", "car bus", "bus car"], "abcd", np.ones(4)).latent_vectors
    assert np.allclose(vectors @ vectors.T, np.kron(np.eye(2), np.ones((2, 2))), atol=1e-5)
