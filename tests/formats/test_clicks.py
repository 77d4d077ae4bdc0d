import numpy as np
import pytest

from metasearch_agents.messages.lists import Lists
from metasearch_sim import InputError
from metasearch_sim.formats.clicks import read_clicks

HEADER = "time,user,query,doc,rank,clicked\n"
ROWS = """{0},u,q,a,1,0
{0},u,q,b,2,1
{0},u,q,b,1,0
{0},u,q,c,3,0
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
        HEADER + ROWS.format("2024-01-31T23:59:01+02:00", "2024/2/2 0:00"),
        HEADER + ROWS.format(1706659200, 1706832000.5),
        HEADER + ROWS.format(1706659200_000, 1706832000_000_000_000),
        HEADER + ROWS.format(20240131, 20240202),
        HEADER + ROWS.format(20240131093000, "20240202T000000Z"),
        HEADER.replace("time", "step") + ROWS.format(4, 6),
        CLEAN.replace(",0\n", ",False\n").replace(",1\n", ",YES\n").replace(",", ";"),
        CLEAN.replace(",1,", ",0,").replace(",2,", ",1,").replace(",3,", ",2,"),
        HEADER + "2024-02-02,v,r,c,1,1\n" + CLEAN.removeprefix(HEADER).removesuffix("2024-02-02,v,r,c,1,1\n"),
    ],
)
def test_rows_become_each_days_pages(read, text):
    assert days(read(text)) == [
        (1, [0, 0], [0, 0], [[0, 1, 2], [1, -1, -1]], [[0, 1]]),
        (3, [1], [1], [[2, -1, -1]], [[0, 0]]),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "01/02/2024,u,q,a,1,0", "line 7: the time '01/02/2024' is not clear"),
        (CLEAN + "2024-13-01,u,q,a,1,0", "line 7: the time"),
        (CLEAN + "2024-02-02,,q,a,1,0", "line 7: 'user' is empty"),
        (CLEAN + "2024-02-02,u,q,a,1.5,0", "line 7: 'rank' is '1.5'"),
        (CLEAN + "2024-02-02,u,q,a,1,maybe", "line 7: 'clicked' is 'maybe'"),
        (CLEAN.replace(",0\n", ",1\n"), "every row is a click"),
        (CLEAN.replace("time", "when"), "no column 'time'"),
        (HEADER + ROWS.format(45322.4, 45324), "line 2: the time '45322.4' is not clear"),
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
    assert len(log.known("query", ["q"]).first_pages(2).rows) == 3
    assert "1 of 5 rows are left out, as their 'query', such as 'r'," in caplog.text
    assert "1 of 4 rows" in caplog.text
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
