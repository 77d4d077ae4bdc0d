import numpy as np
import pytest

EXPERTS = {"experts.e.count": 3, "users.more": {"count": 20, "habits": "textbook"}}


def test_trust_starts_at_the_given_confidence_and_shares_add_up(small):
    model = small(EXPERTS | {"broker.personalise.wish-list.confidence": 2 / 7}, steps=2)
    trust = model.log.tables()["trust"]
    assert len(trust) == 2 * 2 * 3
    assert trust["confidence"].to_numpy() == pytest.approx(2 / 7)
    assert trust["share"].sum() == pytest.approx(2 * 2)


def test_the_block_is_judged_by_true_interest_and_quality(small):
    model = small(EXPERTS | {"broker.personalise.wish-list": {}}, steps=1)
    documents, block = model.world.documents, model.day.recommended
    gains = np.take_along_axis(model.population.interests, documents.categories[block.docs], axis=1)
    assert model.log.latest["recommended_gain"] == pytest.approx((gains * documents.quality[block.docs]).mean())
    assert model.log.latest["recommended_clicks"] == block.clicks.sum() / 220 > 0


@pytest.mark.parametrize("changes", [EXPERTS, {"broker.personalise.yoda": {}}])
def test_there_is_no_table_without_both_experts_and_a_stage_that_uses_them(small, changes):
    assert "trust" not in small(changes, steps=1).log.tables()
