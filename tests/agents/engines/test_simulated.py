import numpy as np
import pytest
from scipy import stats

from metasearch_agents.messages.lists import Status


def engine_of(small, **keys):
    return small({"engines.own": {"kind": "simulated", **keys}}).engines[-1]


def test_without_noise_or_gaps_an_engine_ranks_by_relevance_times_quality(small):
    engine = engine_of(small, noise=0, coverage=1)
    known = engine.world.relevance[engine.world.relevance.queries == 5]
    best = known.docs[np.argsort(-known.values * engine.world.documents.quality[known.docs])]
    assert engine.ranked(10)[0][5].tolist() == best[:10].tolist()


def test_a_specialist_indexes_its_branch_and_a_part_of_the_rest(small):
    engine = engine_of(small, coverage=1, speciality="Sport", outside=0.25)
    world, candidates = engine.world, np.unique(engine.world.relevance.docs)
    found = np.isin(candidates, engine.ranked(100)[0])
    sport = world.taxonomy.branch(world.taxonomy.find("Sport"))[world.documents.categories[candidates]]
    assert found[sport].all() and found[~sport].mean() == pytest.approx(0.25, abs=0.05)


def test_engines_share_the_stated_part_of_their_noise(small):
    keys = {"kind": "simulated", "count": 2, "coverage": 1, "noise": 1000, "variety": 1, "shared": 0.4}
    scores = []
    for engine in small({"engines.own": keys}).engines[-2:]:
        docs, values = engine.ranked(100)
        by_doc = np.take_along_axis(values, docs.argsort(axis=1), axis=1)
        scores.append(by_doc[by_doc != 0])
    assert np.corrcoef(scores)[0, 1] == pytest.approx(0.4, abs=0.05)


def test_latency_is_drawn_and_compared_with_the_deadline(small):
    keys = {"kind": "simulated", "latency": 1000, "latency_spread": 1, "failure_rate": 0.1}
    model = small({"engines.own": keys, "broker.deadline": 1000 * np.e}, steps=30)
    totals = model.log.tables()["engines"].filter(engine="own").sum().row(0, named=True)
    late = stats.norm.sf(1)
    assert totals["timed_out"] / totals["calls"] == pytest.approx(late, abs=0.03)
    assert totals["failed"] / totals["calls"] == pytest.approx(0.1 * (1 - late), abs=0.03)
    lists = model.day.ranking.pool.lists
    assert (lists.docs[lists.status != Status.OK] == -1).all()
