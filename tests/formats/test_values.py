from datetime import datetime

import polars as pl
import pytest

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.tables import LINE
from metasearch_sim.formats.values import numbers, times


def read(parse, *texts):
    return parse("a.csv", pl.DataFrame({"x": texts}).with_row_index(LINE, 1), "x").to_list()


@pytest.mark.parametrize(
    "texts", [("1234", "0.5"), ("1,234", "0.5"), ("1.234", "0,5"), ("1 234", "0,500"), ("1,234e3", "５e-1")]
)
def test_a_column_settles_its_own_decimal_mark(texts):
    assert read(numbers, *texts, None, "n/a") == [1234, 0.5, None, None]


@pytest.mark.parametrize(
    "texts",
    [
        ("2024-02-01T02:00:00+02:00", "2024-01-31 21:30"),
        ("2024-01-31 19:00:00.000-05", "2024-02-01 03:00 GMT+0530"),
        ("2024-02-01 00:00 CET", "2024-01-31 21:30 CET"),
        ("2024-02-01 00:00:00 UTC", "2024-01-31T21:30:00Z"),
        ("20240201", "20240131T213000Z"),
        ("01/02/2024", "31/01/2024 21:30:00"),
        ("2/1/24 12:00 AM", "1/31/24 9:30 PM"),
        ("01.02.2024", "31.01.2024, 21:30"),
        ("Thu, 1 Feb 2024", "January 31, 2024 21:30"),
        ("1706745600", "1706736600000"),
        ("45323", "45322.89583333333"),
    ],
)
def test_a_column_settles_its_own_order_of_dates(texts):
    assert read(times, *texts, "7") == [datetime(2024, 2, 1), datetime(2024, 1, 31, 21, 30), None]


def test_a_short_year_may_come_first():
    assert read(times, "24/01/13", "24/01/14") == [datetime(2024, 1, 13), datetime(2024, 1, 14)]
    assert read(times, "13/01/24", "14/01/24") == [datetime(2024, 1, 13), datetime(2024, 1, 14)]


def test_what_the_column_leaves_open_is_refused():
    with pytest.raises(InputError, match="line 2: '1,234' may have a decimal comma"):
        read(numbers, "7", "1,234")
    with pytest.raises(InputError, match="line 2: in '01/02/2024', either the day or the month"):
        read(times, "01/01/2024", "01/02/2024")
    with pytest.raises(InputError, match="line 1: the zones differ"):
        read(times, "2024-01-31 09:00 CST", "2024-01-31 09:00 CET")
