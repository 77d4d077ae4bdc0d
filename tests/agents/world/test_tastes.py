import numpy as np
import pytest

TASTES = {"world.tastes": 3, "world.taste_strength": 0.75, "broker.merge": "rrf"}


def test_a_document_of_another_taste_is_worth_less_and_the_best_page_is_the_users_own(small):
    model = small(TASTES | {"measures.homogenisation": {}}, steps=1)
    world, day, everything = model.world, model.day, np.arange(1500)[None]
    for row in range(0, 200, 20):
        taste = model.population.tastes[day.searches.users[row]]
        gains = world.gains(day.searches.needs[[row]], everything)[0] * np.where(
            world.tastes.documents == taste, 1, 0.25
        )
        shown, best, discounts = gains[day.pages.docs[row]], np.sort(gains)[::-1][:10], np.log2(np.arange(2, 12))
        assert day.gains[row] == pytest.approx(shown)
        assert day.ndcg[row] == pytest.approx((shown / discounts).sum() / (best / discounts).sum(), rel=1e-5)
    assert np.bincount(model.population.tastes) / 200 == pytest.approx([1 / 3] * 3, abs=0.1)


def test_tastes_change_nothing_else_in_the_world(small):
    plain, faint = small({"broker.merge": "rrf"}, steps=2), small(TASTES | {"world.taste_strength": 0}, steps=2)
    np.testing.assert_equal(plain.log.latest, faint.log.latest)


def test_embeddings_learn_a_taste_that_the_tree_cannot(small):
    def suited(kind):
        model = small(TASTES | {"world.taste_strength": 1, f"broker.personalise.{kind}": {}}, steps=15)
        users, docs = model.day.searches.users, model.day.pages.docs
        return (model.world.tastes.documents[docs] == model.population.tastes[users, None]).mean()

    assert suited("interest-tree") == pytest.approx(1 / 3, abs=0.04)
    assert suited("embeddings") > 1 / 3 + 0.1
