import polars as pl

from metasearch_sim.formats.reformulations import with_reformulations


def test_a_table_of_an_earlier_release_gets_the_columns_from_its_suffixes():
    table = with_reformulations(pl.DataFrame({"query": ["cat", "cat ~2", "a~1 ~4.17.1"]}))
    assert table.drop("query").rows() == [("cat", False), ("cat", False), ("a~1", True)]


def test_a_query_that_merely_ends_like_a_rewording_is_left_alone():
    table = pl.DataFrame({"query": ["python ~3.11.2"], "original_query": ["python ~3.11.2"], "fresh": [False]})
    assert with_reformulations(table).equals(table)


def test_the_log_says_which_query_each_wording_stands_for(small):
    model = small({"users.everyone.habits": "web", "log.sample": "all"}, steps=1)
    searches, world, logged = model.day.searches, model.world, model.log.tables()["searches"].filter(rank=1)
    searches = searches[searches.pages == 0]
    assert logged["original_query"].to_list() == [world.queries.texts[q] for q in world.needs.queries[searches.needs]]
    assert logged["fresh"].to_list() == (searches.forms >= 3).tolist()
    assert (logged["query"] != logged["original_query"]).to_list() == (searches.forms > 0).tolist()
    assert 0 < logged["fresh"].sum() < (searches.forms > 0).sum()
