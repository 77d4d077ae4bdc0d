import numpy as np
import polars as pl
import pytest

from metasearch_agents.messages.lists import Lists
from metasearch_sim import InputError
from metasearch_sim.formats.clicks import read_clicks

HEADER = "time,user,query,doc,rank,clicked\n"
ROWS = """{0},u,q,a,1,0
{0},u,q,b,2,1
{0},u,q,c,3,0
{0},u,r,b,1,0
{1},v,r,c,1,1
"""
CLEAN = HEADER + ROWS.format("2024-01-31", "2024-02-02")


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "log.csv").write_text(text)
        return read_clicks(tmp_path / "log.csv")

    return read_text


def days(log):
    numbers = (log.numbered("user", ["u", "v"]), log.numbered("query", ["q", "r"]), log.numbered("doc", list("abc")))
    lists = Lists.of(["x"], np.array([[[0, 1], [2, 1]]]))
    return [
        (
            each.step,
            each.accounts.tolist(),
            each.pool.lists.queries[each.rows].tolist(),
            each.results.docs.tolist(),
            np.argwhere(each.results.clicks).tolist(),
        )
        for each in log.feedback(lists, *numbers, 3)
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        HEADER + ROWS.format("2024-01-31T02:00:00+02:00", "2024/2/2 0:00"),
        HEADER + ROWS.format(1706659200, 1706832000.5),
        HEADER + ROWS.format(1706659200_000, 1706832000_000_000_000),
        HEADER + ROWS.format(20240131, 20240202),
        HEADER + ROWS.format(20240131093000, "20240202T000000Z"),
        HEADER + ROWS.format(45322.4, 45324),
        HEADER + ROWS.format("31/01/2024 09:30", "02/02/2024 10:00"),
        HEADER + ROWS.format("1/31/2024 9:30 AM", "2/2/2024 1:00 PM"),
        "date," + HEADER + ROWS.format("2024-01-31,09:30", "2024-02-02,08:00"),
        "Timestamp,User ID,search_term,product_id,Position,is_click\n" + CLEAN.removeprefix(HEADER),
        HEADER.replace("time", "step") + ROWS.format(4, 6),
        CLEAN.replace(",0\n", ",False\n").replace(",1\n", ",YES\n").replace(",", ";"),
        CLEAN.replace(",1,", ",0,").replace(",2,", ",1,").replace(",3,", ",2,"),
        HEADER + "2024-02-02,v,r,c,1,1\n" + CLEAN.removeprefix(HEADER).removesuffix("2024-02-02,v,r,c,1,1\n"),
    ],
)
def test_rows_become_each_days_pages(read, text):
    assert days(read(text)) == [
        (1, [0, 0], [0, 1], [[0, 1, 2], [1, -1, -1]], [[0, 1]]),
        (3, [1], [1], [[2, -1, -1]], [[0, 0]]),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "01/02/2024,u,q,a,1,0", "line 7: in '01/02/2024', either the day or the month"),
        (CLEAN + "2024-13-01,u,q,a,1,0", "line 7: the time"),
        (CLEAN.replace(",q,", ",,"), "line 2: 'query' is empty, as in most rows"),
        (CLEAN + "2024-02-02,u,q,a,1.5,0", "line 7: 'rank' is '1.5'"),
        (CLEAN + "2024-02-02,u,q,a,1,maybe", "line 7: 'clicked' is 'maybe'"),
        (CLEAN.replace(",0\n", ",1\n"), "every row is a click"),
        (CLEAN.replace("rank", "where"), "the column 'rank' is missing. Name it with --column rank=NAME"),
        (HEADER + ROWS.format(1, 3), "If it counts days"),
        (CLEAN + "2024-02-02,u,q,a,1,0.03", "line 7: 'clicked' is '0.03', but must be 0 or 1"),
        (HEADER.replace("\n", ",vote\n") + "2024-02-02,u,q,a,1,0,2", "line 2: 'vote' is '2'"),
        (HEADER, "no rows"),
    ],
)
def test_bad_logs_are_explained(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_rows_that_are_left_out_are_counted(read, caplog):
    log = read(CLEAN)
    assert len(log.known("query", ["q"]).first_pages(2).rows) == 2
    assert "2 of 5 rows are left out, as their 'query', such as 'r'," in caplog.text
    assert "1 of 3 rows" in caplog.text
    with pytest.raises(InputError, match="Name them in the same way"):
        log.known("doc", ["z"])


def test_two_searches_on_one_day_are_told_apart_by_their_times(read):
    rows = ["09:00,u,q,a,1,0", "14:00,u,q,a,2,1", "09:00,u,q,b,2,0", "14:00,u,q,b,1,0"]
    log = read(HEADER + "".join(f"2024-01-31 {row}\n" for row in rows))
    assert days(log) == [(1, [0, 0], [0, 0], [[0, 1, -1], [1, 0, -1]], [[1, 1]])]


def test_blanks_in_a_query_are_read_as_in_a_query_file(read):
    assert read(CLEAN.replace(",q,", ",red\xa0 shoes,")).distinct("query") == ["r", "red shoes"]


def test_a_table_of_several_runs_is_pointed_out(read, caplog):
    read("arm,step,user,query,doc,rank,clicked\nx,1,u,q,a,1,0\ny,1,u,q,b,1,1\n")
    assert "holds 2 arms and replicates" in caplog.text


def test_searches_are_told_apart_without_users_or_times(read):
    log = read("query,doc,rank,clicked\nq,a,1,0\nq,b,1,1\nq,a,2,0\nq,c,3,1\n")
    assert log.rows.select("search", "doc", "day").rows() == [(0, "a", 1), (1, "b", 1), (1, "a", 1), (1, "c", 1)]
    assert len(log.distinct("user")) == 2


def test_a_search_column_holds_shuffled_rows_together(read):
    log = read("search_id,query,doc,rank,clicked\ny,q,b,2,1\nx,q,d,2,0\nx,q,c,1,0\ny,q,a,1,0\n")
    assert log.rows.select("search", "doc").rows() == [(0, "a"), (0, "b"), (1, "c"), (1, "d")]


def test_dwell_may_have_decimal_commas_or_be_in_milliseconds(read):
    for column, value in (("dwell", "12,5"), ("dwell_ms", "12500")):
        log = read(f"query;doc;rank;clicked;{column}\nq;a;1;1;{value}\nq;b;2;0;NA\n")
        assert log.rows["dwell"].to_list() == [12.5, None]


def test_queries_are_matched_by_id_by_letter_case_or_through_topics(read, tmp_path):
    log = read("query,qid,doc,rank,clicked\nRed Shoes,7,a,1,0\n")
    assert log.known("query", ["7"]).distinct("query") == ["7"]
    assert log.known("query", ["red shoes"]).distinct("query") == ["red shoes"]
    with pytest.raises(InputError, match="topics file"):
        log.known("query", ["t1"])
    (tmp_path / "topics.tsv").write_text("t1\tred shoes\n")
    assert read_clicks(tmp_path / "log.csv", tmp_path / "topics.tsv").known("query", ["t1"]).distinct("query") == ["t1"]


def test_lines_are_counted_through_titles_blanks_and_quoted_line_breaks(read):
    text = (
        "Clicks of May\n"
        + HEADER
        + '2024-01-31,u,"q\nr",a,1,0\n2024-01-31,u,"q\nr",b,2,0\n' * 5
        + "2024-01-31,u,q,a,1,0\n2024-01-31,u,q,b,2,0\n" * 5
    )
    text += "2024-01-31,u, q ,b,1,1\n\n" + HEADER + "2024-01-31,,q,a,1,\n2024-01-31,,q,b,2,\n" * 3 + "\n"
    for row, message in (("2024-01-31,u,q,a,x,0", "'rank' is"), ("2024-01-31,u,q,a,1,0,0", "there are more")):
        with pytest.raises(InputError, match=f"line 43: {message}"):
            read(text + row)


def test_a_frame_or_several_files_read_as_one_file_does(read, tmp_path):
    expected, frame = days(read(CLEAN)), pl.read_csv(CLEAN.encode(), try_parse_dates=True)
    frame[:4].write_parquet(tmp_path / "a.parquet")
    frame[4:].write_ndjson(tmp_path / "b.jsonl")
    assert days(read_clicks(frame)) == days(read_clicks([tmp_path / "b.jsonl", tmp_path / "a.parquet"])) == expected
