import sys

import numpy as np
import pytest

import metasearch_sim
from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.collaborative import wordnet
from metasearch_sim.broker.methods.collaborative.keywords import Keywords

WITH_WORDNET = {"broker": {"select": {"kind": "engine-rank", "classes": "wordnet"}}}


def test_the_category_is_the_one_returned_most_by_the_most_engines_heard(bench):
    broker = bench({"q": [[0, 1, 2], [2], [2, 3]]}, ["a", "a", "b", "c"])
    keywords, found = Keywords(broker.context, use_wordnet=False), []
    for silent in ([1, 2], [], [1, 2]):
        keywords.learn(Pool(broker.lists(["q"], silent)))
        found.append(broker.context.taxonomy.names[keywords.nodes()[0]])
    assert found == ["a", "b", "b"]


def test_a_new_keyword_follows_its_most_telling_word(bench):
    lists = {"NBA news": [[0]], "nba draft": [[0]], "moon news": [[1]], "mars news": [[1]], "news, NBA!": [[]]}
    broker = bench(lists | {"": [[]]}, ["sport", "space"])
    keywords = Keywords(broker.context, use_wordnet=False)
    keywords.learn(Pool(broker.lists(lists)))
    assert keywords.classes(0.8)[-2:].tolist() == [broker.context.taxonomy.find("sport"), 0]


def test_a_missing_nltk_is_named_before_any_work(monkeypatch):
    monkeypatch.setitem(sys.modules, "nltk", None)
    with pytest.raises(InputError, match=r"broker.select: .*\[wordnet\]"):
        metasearch_sim.build(WITH_WORDNET)


@pytest.mark.slow
class TestWordNet:
    def test_missing_data_is_named_before_any_work(self, monkeypatch, tmp_path):
        monkeypatch.setenv("WNSEARCHDIR", str(tmp_path))
        with pytest.raises(InputError, match="wordnet-base"):
            metasearch_sim.build(WITH_WORDNET)

    @pytest.mark.parametrize(
        ("first", "second", "path", "wu_palmer"),
        [("dog", "cat", 0.2, 0.857143), ("ship", "boat", 0.333333, 0.909091), ("bus", "boat", 0.142857, 0.7)],
    )
    def test_the_reference_similarities(self, bench, first, second, path, wu_palmer):
        keywords = Keywords(bench({first: [[0]], second: [[0]]}).context, use_wordnet=True)
        assert keywords.similarity(*keywords.nodes()[:, None]) == pytest.approx([wu_palmer], abs=1e-6)
        edges = len(set(wordnet.lineage([first])) ^ set(wordnet.lineage([second])))
        assert 1 / (1 + edges) == pytest.approx(path, abs=1e-6)

    def test_the_sense_is_that_of_the_longest_phrase_and_then_the_most_specific_word(self):
        assert wordnet.lineage(["black", "holes", "news"])[-1] == "black_hole.n.01"
        assert wordnet.lineage(["news", "of", "dogs", "2"])[-1] == "dog.n.01"

    def test_an_unknown_keyword_goes_to_the_most_similar_class(self, bench):
        lists = dict.fromkeys(["dog", "ship", "cat", "bus", "qwzx"], ([0], [1]))
        broker = bench(lists, select={"kind": "engine-rank", "classes": "wordnet", "engines": 1, "explore": 0})
        broker.day({"dog": [0, 0], "ship": [1], "qwzx": []})
        assert [broker.chosen(text) for text in ("cat", "bus")] == [[0], [1]]
        keywords = broker.broker.selector.keywords
        dog, ship, cat, _, nonsense = keywords.classes(0.8)
        assert dog == cat != ship
        assert nonsense == broker.context.taxonomy.find("all")  # WordNet lacks it, so its results decide
        assert len(set(keywords.classes(1))) == 5

    def test_rank_value_weighs_by_the_senses(self, bench):
        merge = {"kind": "rank-value", "classes": "wordnet", "a": 0, "b": 1, "d2": 1}
        broker = bench(dict.fromkeys(["dog", "cat", "ship"], ([0, 1],)), merge=merge)
        broker.day({"cat": [1], "ship": [0]})
        expected = 1 - np.exp(-0.3 * 0.857143 * (1 - np.exp(-0.3)))
        assert broker.merged("dog") == pytest.approx({0: 0, 1: expected}, abs=1e-6)
