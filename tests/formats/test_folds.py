import json

import polars as pl
import pytest

from metasearch_sim import InputError
from metasearch_sim.formats.folds import read_folds

FIRST, SECOND = ["301", "302", "007"], ["304", "305"]
ROWS = [(query, fold) for fold, own in enumerate([FIRST, SECOND], 1) for query in own]
RECORDS = [{"qid": query, "fold": fold} for query, fold in ROWS]


def lines(separator, header=""):
    return header + "".join(f"{query}{separator}{fold}\r\n" for query, fold in ROWS)


@pytest.mark.parametrize(
    "text",
    [
        lines(" "),
        lines("\t"),
        lines(","),
        lines(" ", "qid fold\n"),
        lines(";", "\ufeffQuery ID;Fold\n"),
        "fold,note,topic\n" + "".join(f"{fold},x,{query}\n" for query, fold in ROWS),
        "301 302 007\n304 305\n",
        "301, 302, 007\n304, 305",
        json.dumps([FIRST, SECOND]),
        '[[301, 302, "007"], [304, 305]]',
        json.dumps(dict(ROWS), indent=1),
        json.dumps({1: FIRST, 2: SECOND}),
        json.dumps({1: {"training": SECOND, "testing": FIRST}, 2: {"training": FIRST, "testing": SECOND}}),
        json.dumps([{"train": SECOND, "test": FIRST}, {"train": FIRST, "test": SECOND}]),
        json.dumps({1: {"train_qids": [], "predict": {"test": FIRST}}, 2: {"predict": {"test": SECOND}}}),
        json.dumps(RECORDS),
        "\n".join(map(json.dumps, RECORDS)),
    ],
)
def test_every_form_gives_the_same_folds(tmp_path, text):
    (tmp_path / "folds").write_text(text, encoding="utf-8")
    assert read_folds(tmp_path / "folds") == {query: str(fold) for query, fold in ROWS}


@pytest.mark.parametrize("folds", [dict(ROWS), [FIRST, set(SECOND)], pl.DataFrame(RECORDS)])
def test_so_do_python_values(folds):
    assert read_folds(folds) == {query: str(fold) for query, fold in ROWS}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("301 a\n302 b\n301 b\n", "'301' is in both 'a' and 'b'"),
        ("[[1, 2], [2, 3]]", "'2' is in both"),
        ('{"train": [1, 2], "test": [3]}', "part of a split"),
        ("qid,fold\n1,a\n2,\n", "line 3: the fold is empty"),
        ('{"301": 1, "302": 2, "301": 2}', "the key '301' comes twice"),
        ('{"a": [1, 2], "b": [3], "a": [4]}', "the key 'a' comes twice"),
        ("[1, 2, 3]", "needs a list of queries"),
        ('{"a": {"dev": [1]}}', "under the key 'test'"),
        ("", "empty"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "folds").write_text(text)
    with pytest.raises(InputError, match=message):
        read_folds(tmp_path / "folds")
