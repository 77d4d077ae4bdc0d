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


def test_real_users_have_their_own_accounts_and_set_the_frequencies(small, earlier, tmp_path):
    table = earlier.log.tables()["searches"].with_columns(time=(20_000 + pl.col("step")) * 86_400)
    often, seldom = table["query"].unique().sort()[[0, -1]]
    one = {query: table.filter(query=query).head(10) for query in (often, seldom)}
    log = pl.concat([*[one[often]] * 9, one[seldom]]).with_columns(clicked=pl.col("rank") == 1)
    log.write_csv(tmp_path / "log.csv")
    later = small(
        {"world.log": str(tmp_path / "log.csv"), "users.everyone": {"count": 3000, "stray": 0, "habits": "textbook"}}
    )
    assert later.broker.context.clicks.values.sum() == 10
    assert not later.broker.context.trees.stored[later.population.accounts].any()
    later.step()
    assert np.mean(later.day.feedback.queries == later.world.queries.texts.index(often)) == approx(0.9, abs=0.03)


def test_a_log_that_counts_days_does_not_name_the_simulated_users(small, earlier, tmp_path):
    table = earlier.log.tables()["searches"].select("step", "user", "query", "doc", "rank", opened="clicked")
    table.write_csv(tmp_path / "a")
    later = small({"world.log": str(tmp_path / "a"), "world.log_columns": {"clicked": "opened"}})
    assert later.broker.context.clicks.values.sum() == earlier.broker.context.clicks.values.sum()
    assert not later.broker.context.trees.stored[later.population.accounts].any()


def test_rewordings_count_for_their_query_and_a_log_may_be_several_files(small, tmp_path):
    table = small({"log.sample": "all", "users.everyone.habits": "web"}, 2).log.tables()["searches"]
    for (step,), rows in table.group_by("step"):
        rows.write_parquet(tmp_path / f"{step}.parquet")
    later = small({"world.log": [str(tmp_path / f"{step}.parquet") for step in (1, 2)]})
    assert later.broker.context.clicks.values.sum() == table.filter(pl.col("rank") <= 10)["clicked"].sum()
