import csv
import gzip

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.delimited import write_csv
from metasearch_sim.formats.tables import LINE, read_table, refuse_rows

ROWS = [("007", "a, b"), ("1e5", "篮球"), ("2310.10700", None)]
CLEAN = 'id,full_text\n007,"a, b"\n1e5,篮球\n2310.10700,\n'
SAVED = {
    "clean.csv": CLEAN,
    "bom-crlf.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": "sep=;\nID;Full Text\n007;a, b\n1e5;篮球\n2310.10700",
    "titled.csv": "My papers, by id\n\n" + CLEAN + ",\n\n",
    "padded.csv": ' id , full-text ,\n 007 , "a, b",\n\n1e5, 篮球 ,\n2310.10700, ,\n',
    "pasted.csv": "```csv\n" + CLEAN.replace("1e5", "\x1b[32m1e5\x1b[0m\0") + "```\n",
    "joined.csv": CLEAN.replace("1e5", "id,full_text\n1e5"),
    "tabs.tsv": 'other\tfull_text\tid\n"x" y\ta, b\t007\n\t篮球\t1e5\n\t\t2310.10700\n',
    "array.json": '[{"id": "007", "full_text": "a, b"},\n{"id": "1e5", "fullText": "篮球"}, {"id": "2310.10700"}]',
    "a.jsonl": '{"id": "007", "full_text": "a, b"}\n\n{"Full_Text": "篮球", "ID": 1e5}\n{"id": 2310.10700}',
}


def read(tmp_path, name, text, wanted=("id", "full_text"), optional=()):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(tmp_path / name, wanted, optional)


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_text(tmp_path, name):
    assert read(tmp_path, name, SAVED[name]).drop(LINE).rows() == ROWS
    assert read(tmp_path, name + ".gz", gzip.compress(SAVED[name].encode())).drop(LINE).rows() == ROWS


def test_parquet_numbers_become_text(tmp_path):
    pl.DataFrame({"ID": [7, 8], "x": [[1], [2]]}).write_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet", ["id"], ["absent"]).rows() == [(1, "7"), (2, "8")]
    with pytest.raises(InputError, match="'x' holds lists"):
        read_table(tmp_path / "a.parquet", ["x"])


def test_a_bad_value_is_named_by_its_line_in_the_file(tmp_path):
    frame = read(tmp_path, "a.csv", 'Title\nid,full_text\n1,"two\nlines"\n\n{2},bad\n')
    with pytest.raises(InputError, match=r"a\.csv, line 6: no \{2\}"):
        refuse_rows(tmp_path / "a.csv", frame, pl.col("full_text") == "bad", "no {id}")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "id,body\n1,a", "'full_text' is missing. Its columns are: id, body"),
        ("a.csv", "id,ID,full_text\n1,2,a", "2 columns called 'id'"),
        ("a.csv", "id,full_text\n1,a\n2,b,c", "line 3: there are more values than the 2 columns"),
        ("a.csv", 'id,full_text\n1,"a\n2,b\n', "line 2: a quote is not closed"),
        ("a.csv", "\n", "is empty"),
        ("a.jsonl", "", "is empty"),
        ("a.jsonl", '{"id": 1}', "'full_text' is missing"),
        ("a.jsonl", '{"id": 1}\n{"id": 2, "full', "line 2: bad JSON"),
        ("a.jsonl", '{"id": 1}\n[2]', "line 2: this is not a JSON object"),
        ("a.jsonl", '{"id": ["a", "b"], "full_text": "c"}', "line 1: expected one value"),
        ("a.jsonl", r'{"id": "\ud83d", "full_text": ""}', "damaged"),
        ("a.parquet", "PAR1 and no more", "damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_gets_a_message_with_the_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, text)


@given(st.lists(st.text("=+-@'\", \t\n;a篮").map(str.strip).filter(bool), min_size=1))
def test_written_text_is_no_formula_and_reads_back(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("csv") / "out.csv"
    frame = pl.DataFrame({"text": texts, "kind": pl.Series(texts, dtype=pl.Categorical), "=n": -1})
    write_csv(frame, path)
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["text", "kind", "'=n"]
    assert all(text[0] not in "=+-@" and kind == text and number == "-1" for text, kind, number in rows)
    assert read_table(path, ["text"])["text"].to_list() == texts


@pytest.mark.parametrize(
    ("name", "lines", "texts"),
    [
        ("a.tsv", ['1\t"Jaws', "2\tAlien", '3\ta 12"'], ['"Jaws', "Alien", 'a 12"']),
        ("a.tsv", ['1\t"two\nlines"', '2\t"a ""b"""', '3\t"c" d'], ["two\nlines", 'a "b"', '"c" d']),
        ("a.tsv", ['1\t"a\tb"', '2\t"c', '3\td"'], ["a\tb", '"c', 'd"']),
        ("a.csv", ['1,a 12" single', "2,Alien", '3,a 7"'], ['a 12" single', "Alien", 'a 7"']),
    ],
)
def test_a_stray_quote_swallows_no_row(tmp_path, name, lines, texts):
    header = "id\tfull_text" if name == "a.tsv" else "id,full_text"
    assert read(tmp_path, name, "\n".join([header, *lines]))["full_text"].to_list() == texts


def test_one_column_of_tsv_may_hold_commas(tmp_path):
    assert read(tmp_path, "a.tsv", 'query\nred, blue\n"a" b\n', ["query"])["query"].to_list() == ["red, blue", '"a" b']


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_row(0, 0, ["Read me first"])
        sheet = book.add_worksheet()
        for line, row in enumerate([["Papers"], [], ["ID", "Full text"], [31715818, "a"], ["007", 0.5]], 1):
            sheet.write_row(line, 1, row)
    assert read_table(tmp_path / "a.xlsx", ["id", "full_text"]).rows() == [(5, "31715818", "a"), (6, "007", "0.5")]


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_frames_with_other_names_and_lists(library):
    frame = pytest.importorskip(library).DataFrame({"docno": [7, None], "tags": [["a", "b"], ["c"]]})
    table = read_table(frame, ["id", "tags"], aliases={"id": ["doc_id", "docno"]}, first_of=["tags"])
    assert table.rows() == [(1, "7", "a"), (2, None, "c")]
