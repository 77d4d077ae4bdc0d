"""Publishers change the world overnight, but a day's pages are described as their users saw them."""

import numpy as np
import pytest


def second_day(small, kind, **keys):
    """Return a model whose publishers have just acted, and its documents, what was published and the bait before."""
    sites = {"kind": kind, "count": 100, "every": 2, **keys}
    model = small({"publishers.sites": sites, "broker.merge": "rrf", "measures.order": {}}, steps=1)
    before = model.world.documents, model.world.published, model.world.bait
    model.step()
    assert (model.day.pages.docs >= 0).all()
    return model, *before


def test_categories_are_those_from_before_the_evenings_imitations(small):
    model, documents, _, _ = second_day(small, "imitate")
    pages = documents.categories[model.day.pages.docs]
    assert (pages != model.world.documents.categories[model.day.pages.docs]).any()
    assert model.log.latest["page_topics"] == pytest.approx(np.mean([len(set(page)) for page in pages]))
    for name, shown in model.log.tables()["preferences"].filter(step=2).select("category", "shown").rows():
        assert shown == pytest.approx(np.mean(pages == model.world.taxonomy.find(name)))


def test_coverage_is_of_the_documents_that_were_there_during_the_day(small):
    model, _, published, _ = second_day(small, "withdraw", below=1.2, patience=1)
    assert model.world.published.sum() < published.sum() == 1500
    counts = np.bincount(model.day.pages.docs.ravel(), minlength=1500)
    assert model.log.latest["coverage"] == pytest.approx(np.mean(counts > 0))
    gini = np.abs(counts[:, None] - counts).mean() / (2 * counts.mean())
    assert model.log.latest["exposure_gini"] == pytest.approx(gini)


def test_what_becomes_clickbait_tonight_was_not_shown_as_such(small):
    model, _, _, bait = second_day(small, "sensationalise")
    assert not bait.any() and model.world.bait[model.day.pages.docs].any()
    assert np.isnan(model.log.latest["bait_rank"])
