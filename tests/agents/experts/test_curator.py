import numpy as np
import pytest

from metasearch_agents.core.errors import InputError


def test_without_noise_it_lists_the_best_of_its_branch(small):
    model = small({"experts.e": {"speciality": "Sport", "noise": 0, "length": 5}})
    world = model.world
    sport = np.flatnonzero([world.taxonomy.names[each].startswith("Sport/") for each in world.documents.categories])
    docs, values = model.experts[0].wish_list()
    assert docs.tolist() == sorted(sport, key=lambda doc: -world.documents.quality[doc])[:5]
    assert values == pytest.approx(world.documents.quality[docs])


def test_pure_noise_lists_an_average_sample(small):
    model = small({"experts.e": {"speciality": "Curling", "noise": 1, "length": 300}})
    docs, _ = model.experts[0].wish_list()
    assert model.world.documents.quality[docs].mean() == pytest.approx(2 / 3, abs=0.05)
    assert len(set(model.world.documents.categories[docs])) > 15


def test_several_share_out_their_speciality(small):
    model = small({"experts.e": {"count": 2, "speciality": "Basketball", "noise": 0, "length": 5000}})
    world = model.world
    known = [{world.taxonomy.labels[c] for c in world.documents.categories[e.wish_list()[0]]} for e in model.experts]
    assert known == [{"CBA"}, {"NBA"}]


def test_a_withheld_document_leaves_the_list_until_it_is_published(small):
    model = small({"experts.e.length": 5})
    before, _ = model.experts[0].wish_list()
    model.world.publish(before[:1], False)
    assert model.experts[0].wish_list()[0][:4].tolist() == before[1:].tolist()
    model.world.publish(before[:1])
    assert model.experts[0].wish_list()[0].tolist() == before.tolist()


def test_an_unknown_speciality_is_refused(small):
    with pytest.raises(InputError, match="Did you mean 'Sport'"):
        small({"experts.e.speciality": "Spotr"})
