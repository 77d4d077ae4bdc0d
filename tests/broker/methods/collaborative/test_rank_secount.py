from math import log10

import pytest

from metasearch_agents.messages.lists import Status

LISTS = {"q": [[0, 1, 2], [0, 1], [0, 3], [0]]}
RRF = {0: 4 / 61, 1: 2 / 62, 2: 1 / 63, 3: 1 / 62}


def test_the_default_blends_rank_into_rrf(bench):
    broker = bench(LISTS)
    broker.day({"q": [1, 1, 1, 2]})
    rank = {0: 0, 1: 3 * log10(4 / 2) / 2, 2: 1 * log10(4 / 1) / 1, 3: 0}
    assert broker.merged("q") == pytest.approx({u: 0.7 * RRF[u] / RRF[0] + 0.3 * rank[u] / rank[2] for u in RRF})


def test_rank_is_zero_before_the_first_click_and_for_what_every_engine_returns(bench):
    broker = bench(LISTS, merge={"b": 1})
    for clicks in ([], [0] * 9):
        broker.day({"q": clicks})
        assert broker.merged("q") == pytest.approx(dict.fromkeys(RRF, 0), abs=1e-8)
        assert list(broker.merged("q")) == [0, 1, 3, 2]  # Object breaks the ties


def test_n_counts_only_the_engines_that_answered(bench):
    broker = bench(LISTS, merge={"b": 1})
    broker.day({"q": [1, 2]})
    scores = broker.merged("q", silent=[3], status=Status.TIMED_OUT)
    assert scores[1] / scores[2] == pytest.approx(log10(3 / 2) / 2 / log10(3))
