"""One simulated log gives the same pages however it is written, or a refusal that names the cause."""

import json
import random
import re
from datetime import UTC, datetime, timedelta, timezone

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from metasearch_sim import InputError
from metasearch_sim.formats.clicks import read_clicks


def simulate(seed=0, count=40):
    """Return a row for each result. Users repeat their queries within a day, and some search just before midnight."""
    draw, rows = random.Random(seed), []
    for number in range(count):
        time = datetime(2024, 5, 1, 23, 59, 58) + timedelta(hours=3 * number)
        user, query = f"u{draw.randrange(3)}", draw.choice(["red shoes", "café", "007"])
        page = {"time": time, "user": user, "session": f"{user}-{number // 8}", "search": f"s{number}", "query": query}
        for rank, doc in enumerate(draw.sample("abcdefg", 6), 1):
            rows.append(page | {"doc": doc, "rank": rank, "clicked": int(draw.random() < 0.6 / rank)})
    return rows


def pages(rows):
    return [tuple(row[name] for name in ("time", "user", "session", "query", "doc", "rank", "clicked")) for row in rows]


def assert_reads_as(log, rows):
    assert pages(log.rows.to_dicts()) == pages(rows)
    assert log.rows["search"].to_list() == [place // 6 for place in range(len(rows))]


def without(rows, *names):
    return [{name: value for name, value in row.items() if name not in names} for row in rows]


def clicks_later(rows, seconds=5):
    return [row | {"time": row["time"] + timedelta(seconds=seconds * row["rank"])} for row in rows if row["clicked"]]


def as_events(rows):
    return [row | {"clicked": 0} for row in rows] + clicks_later(rows)


def as_named_events(rows):
    return without(
        [row | {"event_type": ["impression", "click"][row["clicked"]]} for row in as_events(rows)], "clicked"
    )


def as_pages(rows):
    return [row | {"page": (row["rank"] + 2) // 3, "rank": (row["rank"] - 1) % 3 + 1} for row in rows]


def in_zones(rows):
    zones = [timezone(timedelta(hours=hours)) for hours in (-5, 0, 5.5, 9)]
    return [row | {"time": row["time"].replace(tzinfo=UTC).astimezone(zones[n % 4])} for n, row in enumerate(rows)]


def as_lists(rows):
    return [
        without(page, "doc", "rank", "clicked")[0]
        | {"results": [row["doc"] for row in page], "clicks": [row["doc"] for row in page if row["clicked"]]}
        for page in (rows[start : start + 6] for start in range(0, len(rows), 6))
    ]


def ubi_query(row, **more):
    return {
        "query_id": row["search"],
        "user_query": row["query"],
        "client_id": row["user"],
        "timestamp": row["time"],
    } | more


def ubi_event(row, action, **attributes):
    own = {"action_name": action, "query_id": row["search"], "session_id": row["session"], "timestamp": row["time"]}
    return own | {"event_attributes": attributes}


def as_ubi(rows, naming=lambda row: {"object": {"object_id": row["doc"]}}):
    """The first three hits are in a query's record, and the others in that of its second page."""
    return [
        *(ubi_query(each, query_response_hit_ids=each["results"][:3]) for each in as_lists(rows)),
        *(
            ubi_query(each, query_response_hit_ids=each["results"][3:], query_attributes={"page": 2})
            for each in as_lists(rows)
        ),
        *(ubi_event(row, "page_exit") for row in rows[::6]),
        *(ubi_event(row, "click", **naming(row)) for row in clicks_later(rows)),
        ubi_event(rows[0] | {"search": ""}, "banner_view", position={"ordinal": 0}),
    ]


def as_ubi_impressions(rows):
    events = [(row, "impression") for row in rows] + [(row, "click") for row in clicks_later(rows)]
    return [ubi_query(row) for row in rows[::6]] + [
        ubi_event(row, action, object={"object_id": row["doc"]}, position={"ordinal": row["rank"] - 1})
        for row, action in events
    ]


def write(records, form, path):
    """Return a source of the given form. Every record has a key for each column that any has."""
    records = json.loads(json.dumps(records, default=datetime.isoformat))
    if form in ("jsonl", "json"):
        path.write_text("\n".join(map(json.dumps, records)) if form == "jsonl" else json.dumps(records))
        return path
    if form == "pandas":
        return pd.DataFrame(records)
    frame = pl.DataFrame(records, infer_schema_length=None)
    if form == "polars":
        return frame
    if form == "parquet":
        frame.write_parquet(path)
        return path
    flat = pd.json_normalize(records).map(lambda value: json.dumps(value) if isinstance(value, list) else value)
    if form == "xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for line, row in enumerate([list(flat), *flat.astype(object).fillna("").to_numpy().tolist()]):
                sheet.write_row(line, 0, row)
    else:
        flat.to_csv(path, sep={"csv": ",", "tsv": "\t"}[form], index=False)
    return path


FORMS = ["csv", "tsv", "jsonl", "json", "parquet", "xlsx", "polars", "pandas"]
LAYOUTS = {
    "results": list,
    "results without ids": lambda rows: without(rows, "search"),
    "from zero": lambda rows: [row | {"rank": row["rank"] - 1} for row in rows],
    "events": as_events,
    "events without ids": lambda rows: without(as_named_events(rows), "search"),
    "pages": as_pages,
    "pages without ids": lambda rows: without(as_pages(rows), "search"),
    "zones": in_zones,
    "lists": as_lists,
    "lists without ids": lambda rows: without(as_lists(rows), "search"),
    "ubi": as_ubi,
    "ubi by position": lambda rows: as_ubi(rows, lambda row: {"position": {"ordinal": row["rank"]}}),
    "ubi 1.0": lambda rows: as_ubi(rows, lambda row: {"position": {"ordinal": {"index": row["rank"] - 1}}}),
    "ubi impressions": as_ubi_impressions,
}


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 4))])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_shuffled_split_and_repeated_rows_of_every_form_give_the_same_pages(tmp_path, layout, seed):
    draw, rows = random.Random(f"{layout} {seed}"), simulate(seed)
    records = LAYOUTS[layout](rows)
    records += draw.choices(records, k=len(records) // 5)
    draw.shuffle(records)
    sources = [write(records[n :: len(FORMS)], form, tmp_path / f"log.{form}") for n, form in enumerate(FORMS)]
    assert_reads_as(read_clicks([*sources, draw.choice(sources)]), rows)


ROWS = simulate()


@pytest.fixture
def read(tmp_path):
    return lambda records, **columns: read_clicks(
        write(records, "csv", tmp_path / "log.csv"), **({"columns": columns} if columns else {})
    )


def test_the_reader_says_what_it_understood(read, caplog):
    read([row | {"sku": row["doc"], "browser": "x"} for row in ROWS], doc="sku")
    roles, counts = caplog.messages[-1].splitlines()
    assert roles.endswith("read query, doc=sku, rank, clicked, time, user, session, search; not used: doc, browser.")
    assert counts.startswith(f"40 searches, with 6.0 results and {sum(row['clicked'] for row in ROWS) / 40:.2f} clicks")


def test_a_named_column_wins_over_any_that_we_would_find(read):
    rows = [row | {"Was hit": row["clicked"], "clicked": 1, "search": n} for n, row in enumerate(ROWS)]
    assert_reads_as(read(rows, clicks="was_hit", search=""), ROWS)
    with pytest.raises(InputError, match=r"no column is called 'sku'.* Was hit"):
        read(rows, doc="sku")
    with pytest.raises(InputError, match="'rnak'"):
        read(rows, rnak="rank")


def test_a_file_without_ids_or_times_is_read_once_if_it_is_given_twice(tmp_path):
    paths = [write(without(ROWS, "search", "time"), "csv", tmp_path / name) for name in ("a.csv", "a (1).csv")]
    assert len(read_clicks(paths).rows) == len(ROWS)


@pytest.mark.parametrize(
    ("stray", "said"),
    [
        (ROWS[0] | {"doc": "banner", "rank": 0}, "rank 0 are left out, as for 'banner' on line 242"),
        ({"time": "Total", "clicked": 57}, "line 242: 'query' is empty"),
        (dict.fromkeys(ROWS[0], "Total") | {"clicked": 57}, "line 242: 'rank' is empty"),
        (ROWS[0] | {"query": "", "search": "other"}, "line 242: 'query' is empty"),
        (ROWS[0] | {"query": "(not set)", "search": "other"}, "line 242: 'query' is empty"),
        (ROWS[0] | {"doc": "\\N", "rank": 7}, "line 242: 'doc' is empty"),
    ],
)
def test_a_row_that_is_no_result_is_named_and_left_out(read, caplog, stray, said):
    assert_reads_as(read([*ROWS, stray]), ROWS)
    assert said in caplog.text


def test_one_search_with_two_results_at_a_rank_is_left_out(read, caplog):
    assert_reads_as(read([*ROWS, ROWS[-1] | {"doc": "other"}]), ROWS[:-6])
    assert "left out: 7 of 241 rows" in caplog.text


@pytest.mark.parametrize("word", ["NULL", "\\N", "(not set)", "nan", "None", "undefined"])
def test_a_word_for_a_missing_value_is_nobodys_id(read, word):
    log = read([row | {"user": word, "session": word} for row in ROWS])
    assert len(log.distinct("user")) == 40
    assert log.rows["session"].count() == 0


def test_the_columns_of_an_analytics_export_are_found(read):
    def exported(row):
        micros = int(row["time"].replace(tzinfo=UTC).timestamp()) * 10**6
        own = {"event_timestamp": micros, "user_id": "", "user_pseudo_id": row["user"], "ga_session_id": row["session"]}
        return row | own | {"event_date": f"{row['time']:%Y%m%d}", "page": "/search"}

    assert_reads_as(read(without(map(exported, ROWS), "time", "user", "session", "search")), ROWS)


def test_a_negative_dwell_is_unknown_and_milliseconds_can_be_named(read):
    rows = [row | {"dwell": 20_000 if row["clicked"] else -1} for row in ROWS]
    assert read(rows, dwell_ms="dwell").rows["dwell"].to_list() == [20 if row["clicked"] else None for row in ROWS]


def test_a_dwell_of_minus_one_stops_nothing(read):
    assert read([row | {"dwell": -1} for row in ROWS]).rows["dwell"].count() == 0


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([row | {"search": n} for n, row in enumerate(ROWS)], "240 searches of 1.0 results"),
        ([row | {"user": row["user"] * (row["rank"] == 1)} for row in ROWS], "cannot be pages"),
        ([row | {"rank": n + 1} for n, row in enumerate(ROWS)], "cannot be pages"),
        ([row | {"doc": "/search"} for row in ROWS], "all have the same doc"),
        ([row | {"dwell": 20_000} for row in ROWS], "--column dwell_ms=NAME if its unit is milliseconds"),
        ([row | {"dwell_ms": 20} for row in ROWS], "median dwell would be 0.02"),
        ([row | {"clicked": 0} for row in ROWS] + without(clicks_later(ROWS)[:5], "session"), "searches of their own"),
        (without(as_pages(ROWS), "page"), "two results at one rank"),
        ([row | {"rank": row["rank"] - (row["user"] == "u0")} for row in ROWS], "some searches count ranks from 1"),
        (without(as_events(ROWS), "time", "search"), "a rank comes again out of order"),
        (without(sorted(ROWS, key=lambda row: row["doc"]), "time", "search"), "a rank comes again out of order"),
        ([row | {"query": row["query"] * (1 - row["clicked"])} for row in as_events(ROWS)], "empty, as in most clicks"),
        (as_ubi(ROWS, lambda row: {"object": {"object_id": "sku"}}), "clicks are on no result"),
    ],
    ids=lambda value: re.sub(r"\W+", " ", value) if isinstance(value, str) else "",
)
def test_what_cannot_be_a_log_of_result_pages_is_refused(read, records, message):
    with pytest.raises(InputError, match=message):
        read(records)
