import numpy as np
import polars as pl
import pytest

from metasearch_agents.world.text import index as text_index
from metasearch_agents.world.text.index import TextIndex
from metasearch_agents.world.text.words import fold, index_words, query_words, stop_terms


def terms(split, text):
    tokens = split(pl.Series([text]))
    return sorted(np.array(fold(tokens.words))[tokens.codes])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Diffusion MODELS", "diffusion-model"),
        ("queries, boxes; classes", "query box class"),
        ("movies caches viruses causes flows laws reviews", "movie cache virus cause flow law review"),
        ("Straße İstanbul ısparta οδός", "STRASSE istanbul ISPARTA ΟΔΟΣ"),
        ("cafe\u0301 ＮＢＡ", "café nba"),
        ("كتاب علي", "کتاب علی"),  # Arabic and Persian keyboards
        ("کِتـاب ۱۴۰۲", "کتاب 1402"),
        ("کتاب\u200cها", "کتاب ها"),
    ],
)
def test_spellings_of_one_thing_give_the_same_terms(one, other):
    assert terms(index_words, one) == terms(index_words, other) != []


def test_news_is_not_new():
    assert terms(index_words, "news new") == ["new", "news"]


@pytest.mark.parametrize(("text", "query"), [("ພາສາລາວ", "ລາວ"), ("ភាសាខ្មែរ", "ខ្មែរ"), ("မြန်မာစာ", "မြန်မာ")])
def test_a_word_is_found_inside_lao_khmer_and_burmese(text, query):
    assert set() < set(terms(query_words, query)) < set(terms(index_words, text))


def test_unspaced_text_is_indexed_by_characters_and_pairs_and_asked_by_pairs():
    text = "NBA篮球赛，姚 明星"
    pairs = ["篮球", "球赛", "明星"]
    assert terms(index_words, text) == sorted(["nba", *"篮球赛姚明星", *pairs])
    assert terms(query_words, text) == sorted(["nba", "姚", *pairs])


def test_a_languages_stop_words_count_only_in_that_language():
    words = ["the", "war", "die", "und", "peace"]
    language, stop = stop_terms(words, np.array([30, 5, 5, 0, 60]))
    assert (language, stop.tolist()) == ("english", [True, False, False, False, False])
    language, stop = stop_terms(words, np.array([0, 5, 15, 20, 60]))
    assert (language, stop.tolist()) == ("german", [True, True, True, True, False])


@pytest.mark.parametrize("batch", [3, 1000])
def test_counts_are_the_same_in_any_batches(monkeypatch, batch):
    monkeypatch.setattr(text_index, "_CHARACTERS_PER_BATCH", batch)
    index = TextIndex(["Cat", "?", "dog"], ["cats and dog", "", "emu dog"])
    rows = [index.numbers[term] for term in ("cat", "dog", "emu")]
    assert index.counts["all"][rows].toarray().tolist() == [[2, 0, 0], [1, 0, 2], [0, 0, 1]]
    assert index.counts["title"][rows].toarray().tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 0]]
    assert index.lengths["all"].tolist() == [4, 0, 3]
