"""Every form of a log gives the same rows."""

import json

import pandas as pd
import polars as pl
import pytest

from metasearch_sim import InputError
from metasearch_sim.formats.clicks import read_clicks

ROWS = [
    (0, "q", "a", 1, False),
    (0, "q", "b", 2, True),
    (0, "q", "c", 3, True),
    (1, "r", "c", 1, False),
    (1, "r", "a", 2, False),
]
SEARCHES = [
    {"query": "q", "results": ["a", "b", "c"], "clicks": ["c", "b"]},
    {"query": "r", "results": ["c", "a"], "clicks": []},
    {"query": "s", "results": [], "clicks": []},
]
QUERIES = [
    {"query_id": "x", "user_query": "q", "query": "{}", "client_id": "u", "query_response_hit_ids": ["a", "b", "c"]},
    {"query_id": "y", "user_query": "r", "query": "{}", "client_id": "u", "query_response_hit_ids": ["c", "a"]},
]
EVENTS = [
    {"action_name": "click", "query_id": "x", "event_attributes": {"object": {"object_id": "b"}}},
    {"action_name": "click", "query_id": "x", "event_attributes": {"position": {"ordinal": 3}}},
    {"action_name": "impression", "query_id": "y", "event_attributes": {"object": {"object_id": "a"}}},
    {"action_name": "click", "query_id": "z", "event_attributes": {"object": {"object_id": "a"}}},
]


def lines(records):
    return "".join(json.dumps(each) + "\n" for each in records)


@pytest.fixture
def read(tmp_path):
    def read_texts(*texts):
        for number, text in enumerate(texts):
            (tmp_path / f"{number}.txt").write_text(text)
        return read_clicks([tmp_path / f"{number}.txt" for number in range(len(texts))])

    return read_texts


def rows(log):
    return log.rows.select("search", "query", "doc", "rank", "clicked").rows()


@pytest.mark.parametrize(
    "texts",
    [
        [lines(SEARCHES)],
        [json.dumps(SEARCHES, indent=1)],
        ["query,results,clicks\nq,a b c,0 1 1\nr,c a,0 0\n"],
        ["query,docs,clicked_docs\nq,a|b|c,b|c\nr,c|a,\n"],
        ["query,docs,clicks\nq,a|b|c,2 3\nr,c|a,\n"],
        ['query\thits\tclicked_positions\nq\t["a", "b", "c"]\t[2, 3, 2]\nr\t["c", "a"]\t[]\n'],
        ["query,results,clicked\nq,\"['a', 'b', 'c']\",\"[False, True, True]\"\nr,\"['c', 'a']\",\"[False, False]\"\n"],
        [lines(EVENTS), lines(QUERIES)],
        [lines(each for record in QUERIES + EVENTS for each in ({"index": {"_index": "ubi"}}, record))],
        [json.dumps({"took": 1, "hits": {"hits": [{"_source": each} for each in own]}}) for own in (QUERIES, EVENTS)],
        ["5\tM\t3\t9\n5\t0\tQ\t0\tq\t1,2\ta,1\tb,1\tc,2\n5\t4\tC\t0\tb\n5\t9\tQ\t1\tr\t1\tc,2\ta,1\n5\t20\tC\t0\tc\n"
         "5\t30\tT\t2\tq\t1\ta,1\n"],
    ],
)  # fmt: skip
def test_files_of_each_form(read, texts):
    assert rows(read(*texts)) == ROWS


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_frames_with_lists_and_records(frame):
    assert rows(read_clicks(frame(SEARCHES))) == ROWS
    events = pl.from_dicts(EVENTS).to_dicts()
    assert rows(read_clicks([frame(QUERIES), frame(events)])) == ROWS


def test_a_field_of_a_record_is_read_by_its_dotted_name():
    frame = pl.DataFrame([each | {"user": {"id": "u"}} for each in SEARCHES])
    assert "user" not in read_clicks(frame).given
    assert read_clicks(frame, columns={"user": "user.id"}).distinct("user") == ["u"]


def test_a_yandex_click_belongs_to_the_latest_page_that_showed_its_url(read):
    log = read("5\t0\tQ\t8\t1\t11\t12\n5\t3\tQ\t9\t1\t12\t13\n5\t7\tC\t12\n5\t8\tC\t11\n6\t0\tQ\t8\t2\t11\t12\n")
    assert log.rows.filter("clicked").select("query", "doc").rows() == [("8_1", "11"), ("9_1", "12")]
    assert log.rows["session"].n_unique() == 2


def test_lists_of_grades_follow_the_results_and_those_of_dwell_may_follow_the_clicks(read):
    log = read(lines([SEARCHES[0] | {"grade": [0, None, 2], "dwell": [30, 4.5]}, SEARCHES[1]]))
    assert log.rows["grade"].to_list() == [0, None, 2, None, None]
    assert log.rows["dwell"].to_list() == [None, 4.5, 30, None, None]


def test_a_ubi_click_of_an_unknown_query_is_counted(read, caplog):
    read(lines(QUERIES), lines(EVENTS))
    assert "1 of 3 clicks are left out" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("query,results,clicks\nq,a b c,b\nq,a b c,z\n", "line 3: the click on 'z'"),
        ("query,results,clicks\nq,a b,0 1\nq,a b,0 1\nq,a b c,0 1\n", "line 4: there is not one click flag"),
        ("query,results,clicks\nq,3 1 2,2\n", "could be documents or ranks"),
        ("query,results,clicked_ranks\n" + "q,a b c,1\n" * 9 + "q,a b c,0\n", "line 11: the click on '0'"),
        (lines([SEARCHES[0] | {"results": [{"id": "a"}]}]), "'results' holds lists or records"),
        ("query,results\nq,a b\n", "'clicks' is missing"),
        (lines(QUERIES), "none are events"),
        (lines(EVENTS), "none are queries"),
        ("5\t0\tQ\t8\t1\t11\t12\n5\t3\tX\t9\n", "line 2: this is not a line of Yandex's"),
    ],
)
def test_what_cannot_be_read_is_explained(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
