import json
from pathlib import Path

import polars as pl
import pytest

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.judgements import read_judgements, read_qrels
from metasearch_sim.formats.topics import read_topics

SCIFACT = Path(__file__).parents[3] / "shared/data/scifact"
QRELS = {"q": {"007": 2, "b": 0.5}, "r": {"b": -1}}


@pytest.fixture
def file(tmp_path):
    def write(text, name="a.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        "# note\nq 0 007 2\r\nq\t0\tb\t0.5\nq 0 007 2.0\nr Q0 b -1",
        "q 0 007\t2\nq 0 b\t0,5\nr 0 b\t-1\n",
        "q 0\t007\t2\nq 0\tb\t0,5\nr 0\tb\t-1\n",
        "q\t007\t2\nq\tb\t.5\nr\tb\t-1\n",
        "query-id\tcorpus-id\tscore\nq\t007\t2\nq\tb\t.5\nr\tb\t-1\n",
        '"q"\t"007"\t"2"\n"q"\t"b"\t".5"\n"r"\t"b"\t"-1"\n',
        "qid docno label\nq 007 2\nq b .5\nr b -1\n",
        "query,docid,rating\nq,007,2\nq,b,0.5\nq,unrated,\nr,b,-1\nnew query,,\n",
        "Query;Doc ID;Rating\nq;007;2\nq;b;0,5\nr;b;-1\n",
        '{"q": {"007": 2, "b": 0.5},\n "r": {"b": -1}}',
        "q 1 007 2\nq 2 007 0\nq 2 b 0.5\nr 1 b -1\n",
    ],
)
def test_judgements_as_their_owners_have_them(file, text):
    assert read_qrels(file(text)) == QRELS


@pytest.mark.parametrize("text", ['{"q": {"a": 1, "a": 0}}', '{"q": {"a": 1}, "q": {"b": 1}}'])
def test_a_repeated_key_loses_no_judgement(file, text):
    with pytest.raises(InputError, match="comes twice, with different values"):
        read_qrels(file(text))


def test_judgements_from_python():
    frame = pl.DataFrame({"qid": list("qqr"), "query": "a text", "docno": ["007", "b", "b"], "label": [2.0, 0.5, -1.0]})
    assert read_qrels(frame) == read_qrels(QRELS) == QRELS
    with pytest.raises(InputError, match="judgements of 'q' need"):
        read_qrels({"q": ["a"]})


def test_a_query_has_one_spelling_but_a_document_keeps_its_own(file):
    text = "query,docid,rating\nun caf\u00e9,\u00e9,1\nun\u00a0cafe\u0301,e\u0301,0\n"
    assert read_qrels(file(text)) == {"un caf\u00e9": {"\u00e9": 1, "e\u0301": 0}}


def test_subtopics_are_kept_but_rounds_of_judging_are_not(file):
    assert read_judgements(file("1 1 a 1\n1 2 a 0\n")).rows() == [("1", "1", "a", 1), ("1", "2", "a", 0)]
    assert read_judgements(file("1 0.5 a 1\n1 2 b 0\n"))["intent"].to_list() == [None, None]


@pytest.mark.parametrize(
    ("line", "message"),
    [("q 0 a 1", "already has the grade 2"), ("q 0 b nan", "not a number"), ("q Q0 b 1 2.5 x", "6 fields, not 4")],
)
def test_a_bad_judgement_is_named(file, line, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read_qrels(file("q 0 a 2\n" + line))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '{"_id": "7", "text": "a, b", "metadata": {}}\n{"_id": "8", "text": "text"}'),
        ("a.tsv", "7\ta, b\n8\ttext\n"),
        ("a.tsv", "7\ta, b\t\n8\ttext\t\n"),
        ("a.csv", '7,"a,\u00a0b"\n8,text\n'),
        ("a.txt", "7\ta, b\n8\ttext\n"),
        ("a.csv", 'qid,query\n7,"a,  b"\n8,text\n'),
        ("topics", "<top>\n<num> Number: 7\n<title> a,\nb\n<desc> c\n</top><top><num>8</num><title>text</title></top>"),
    ],
)
def test_queries_as_their_owners_have_them(file, name, text):
    assert read_topics(file(text, name)).select("id", "query").rows() == [("7", "a, b"), ("8", "text")]


@pytest.mark.realdata
@pytest.mark.skipif(not SCIFACT.exists(), reason="needs the public data sets")
def test_scifact_reads_as_it_is():
    qrels, topics = read_qrels(SCIFACT / "qrels/test.tsv"), read_topics(SCIFACT / "queries.jsonl")
    assert (len(qrels), sum(map(len, qrels.values()))) == (300, 339)
    assert set(qrels) <= set(topics["id"])


def test_opensearchs_workbench_as_sent_and_as_returned(tmp_path):
    ratings = [{"docId": "007", "rating": "2.000"}, {"docId": 8, "rating": 0.5}]
    sent, path = {"name": "n", "judgmentRatings": [{"query": "red hat", "ratings": ratings}]}, tmp_path / "j.json"
    for body in sent, {"_source": sent}, {"took": 3, "hits": {"hits": [{"_source": sent}]}}:
        for indent in None, 2:
            path.write_text(json.dumps(body, indent=indent))
            assert read_qrels(path) == {"red hat": {"007": 2, "8": 0.5}}
    path.write_text(json.dumps({"judgmentRatings": [{"query": "red hat"}]}))
    with pytest.raises(InputError, match="needs a 'query', and 'ratings'"):
        read_qrels(path)
