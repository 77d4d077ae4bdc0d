import numpy as np
import pytest
from scipy.stats import kendalltau

import metasearch_sim


def test_tau_agrees_with_scipy_and_padding_is_ignored():
    model = metasearch_sim.build("topsis", {"broker.page": 12, "users.*.habits": "textbook"})
    model.step()
    docs, gains = model.day.pages.docs[0, :10], model.day.gains[0, :10]
    assert model.log.latest["order_tau"] == pytest.approx(kendalltau(-np.arange(10), gains).statistic)
    assert [model.log.latest["bait_rank"]] == (np.flatnonzero(model.world.bait[docs]) + 1).tolist()
    model.close()
