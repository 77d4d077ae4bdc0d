import numpy as np

from metasearch_agents.core.draws import Draws
from metasearch_agents.messages.wordings import Wordings


def test_the_texts_are_indexed_and_sliced_as_a_list_is():
    texts = Wordings(["a", "b", "c"], Draws.root(0))
    listed = list(texts)
    assert texts[:3] == ["a", "b", "c"]
    assert [texts[place] for place in np.arange(-len(texts), 0)] == listed
