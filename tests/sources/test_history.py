import numpy as np
import polars as pl
import pytest
from pytest import approx


@pytest.fixture
def earlier(small):
    return small({"log.sample": "all"}, 5)


def counts(table):
    return dict(zip(zip(table.firsts, table.seconds, strict=True), table.values[:, 0], strict=True))


def test_our_own_searches_table_reads_back(small, earlier, tmp_path):
    earlier.log.tables()["searches"].write_parquet(tmp_path / "searches.parquet")
    later = small({"world.log": str(tmp_path / "searches.parquet")})
    assert counts(later.broker.context.clicks) == counts(earlier.broker.context.clicks)
    learned, relearned = (model.broker.context.trees.stored[:200] for model in (earlier, later))
    assert ((learned > 0) == (relearned > 0)).all()


def test_real_users_are_strangers_who_set_the_frequencies(small, earlier, tmp_path):
    table = earlier.log.tables()["searches"].with_columns(time=(20_000 + pl.col("step")) * 86_400)
    often, seldom = table["query"].unique().sort()[[0, -1]]
    one = {query: table.filter(query=query).head(10) for query in (often, seldom)}
    log = pl.concat([*[one[often]] * 9, one[seldom]]).with_columns(clicked=pl.col("rank") == 1)
    log.write_csv(tmp_path / "log.csv")
    later = small({"world.log": str(tmp_path / "log.csv"), "users.everyone": {"count": 3000, "stray": 0}})
    assert later.broker.context.clicks.values.sum() == 10
    assert not later.broker.context.trees.stored[later.population.accounts].any()
    later.step()
    assert np.mean(later.day.feedback.queries == later.world.queries.texts.index(often)) == approx(0.9, abs=0.03)
