import gzip
import json
import lzma

import numpy as np
import polars as pl
import pytest
import pytrec_eval

from metasearch_sim import InputError, fuse
from metasearch_sim.formats.trec import read_run, run_names

CLEAN = "q1 Q0 007 1 3.5 x\nq1 Q0 1e5 2 -2e-3 x\nq2 Q0 né#1 1 1 x\n"
EXPECTED = {"q1": {"007": 3.5, "1e5": -0.002}, "q2": {"né#1": 1}}


@pytest.fixture
def file(tmp_path):
    def write(contents, name="a.run"):
        (tmp_path / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "contents",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(" x", ""),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("3.5", "3,5"),
        CLEAN.replace(" ", "\t"),
        "  " + CLEAN.replace(" ", "  \t ").replace("\n", " \r\n\r\n"),
        "\ufeff# by me\n" + CLEAN,
        CLEAN.replace(" x", " my best run"),
        "q1 0 1e5 2 -.002 x\nq2 0 né#1 0 1.0 x\nq1 0 007 1 +3.5 x\n",
        CLEAN + "q1 Q0 007 3 1 x\n",
    ],
)
def test_a_file_as_people_save_it(file, contents):
    assert read_run(file(contents)).to_dict() == EXPECTED


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("xz", lzma)])
def test_compressed_files_in_and_out(file, tmp_path, suffix, codec):
    out = tmp_path / f"out.{suffix}"
    fuse([file(codec.compress(CLEAN.encode()), f"a.{suffix}")], out=out)
    assert codec.decompress(out.read_bytes()).decode().startswith(f"q1 Q0 007 1 {1 / 61} msim-rrf\n")


def test_order_comes_from_the_score_and_ties_go_as_in_trec_eval(file):
    path = file("q Q0 a 2 1 x\nq Q0 b 3 1 x\nq Q0 c 1 2 x\n")
    assert list(fuse([path])["q"]) == list("cba")


def test_a_long_file_is_read_exactly_and_blamed_on_the_right_line(file):
    scores = np.random.default_rng(0).normal(size=30_000).tolist()
    lines = "".join(f"q{i // 7000} Q0 d{i} 1 {score} tag\n" for i, score in enumerate(scores))
    run = read_run(file(lines)).to_dict()
    assert {doc: score for each in run.values() for doc, score in each.items()} == {
        f"d{i}": score for i, score in enumerate(scores)
    }
    with pytest.raises(InputError, match="line 30001: "):
        read_run(file(lines + "q Q0 d 1"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"q Q0 d 1 nan x", "the score 'nan' is not a finite number"),
        (b"q Q0 d 1 -inf x", "the score '-inf'"),
        (b"q Q0 d 1 1e999 x", "the score '1e999'"),
        (b"q Q0 d 1 1.5x x", "the score '1.5x'"),
        (b'q Q0 d 1 "1.5 x', "the score '\"1.5'"),
        (b"q Q0 d 1 x^2 x", "the score 'x"),  # these bytes also start a zlib stream
        (b"q Q0 d 1 - x", "the score '-'"),
        (b"q Q0 d 1 1e- x", "the score '1e-'"),
        (b"q Q0 d 1 2.5", "there are 5 fields, not 6"),
        (b"q Q0 d 12 1 2.5 x", "there are 7 fields"),
        (b"q Q0 d 1 2.5 xq Q0 e 2 1.5 x", "there are 11 fields"),
        (b"qid Q0 docno rank score tag", "the score 'score'"),
    ],
)
def test_a_bad_line_is_named(file, line, message):
    with pytest.raises(InputError, match=rf"a\.run, line 5: {message}"):
        read_run(file(CLEAN.encode() + b"\n" + line + b"\n" + CLEAN.encode()))


@pytest.mark.parametrize("contents", ["", "\n \n", "# nothing\n"])
def test_an_empty_file_is_refused(file, contents):
    with pytest.raises(InputError, match=r"a\.run is empty"):
        read_run(file(contents))


@pytest.mark.parametrize("scores", [[1, 1, 1, 1], [0, 0, 0, 0], [1 + 1e-12, 1, 1e-60, 1e-70], [1e300, 1e299, 0, 0]])
def test_trec_eval_reads_a_written_run_in_our_order(tmp_path, scores):
    merged = fuse([dict(zip("abcd", scores, strict=True))], "combmax", norm="none", out=tmp_path / "out")
    assert list(merged) == list("abcd")
    with (tmp_path / "out").open() as file:
        run = pytrec_eval.parse_run(file)
    for rank, doc in enumerate("abcd", 1):
        assert (
            pytrec_eval.RelevanceEvaluator({"1": {doc: 1}}, {"recip_rank"}).evaluate(run)["1"]["recip_rank"] == 1 / rank
        )


@pytest.mark.parametrize("name", ["out", "out.json", "out.json.gz"])
def test_a_written_run_reads_back_and_may_be_written_again(tmp_path, name):
    for _ in range(2):
        fuse([{"big apple": ["new york", "a"]}], k=0, out=tmp_path / name)
    assert read_run(tmp_path / name).to_dict() == {"big apple": {"new york": 1, "a": 0.5}}


def test_a_json_name_gets_json_which_holds_any_id(tmp_path):
    with pytest.raises(InputError, match="cannot go in a TREC file"):
        fuse([["a\tb"]], out=tmp_path / "out")
    assert not list(tmp_path.iterdir())
    fuse([["a\tb"]], k=0, out=tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == {"1": {"a\tb": 1}}


@pytest.mark.parametrize("contents", ["q Q0 a 1 1 rrf\n", '{\n"q": {"a": 1}}', gzip.compress(b"notes")[:-9]])
def test_a_file_that_is_not_ours_is_replaced_only_by_force(file, contents):
    path = file(contents)
    before = path.read_bytes()
    with pytest.raises(InputError, match="already exists"):
        fuse([["b"]], out=path)
    assert path.read_bytes() == before
    fuse([["b"]], out=path, force=True)
    assert list(read_run(path)["1"]) == ["b"]


@pytest.mark.parametrize(
    "contents",
    [
        "q\tb\t1\nq\ta\t2\nq\tc\t3\n",
        "q\ta\t1\nq\tb\t0\nq\tc\t2\n",
        "q b 0.9\nq a 0.5\nq c 0.1\n",
        "q\tb\t1\t9.5\nq\ta\t2\t8\nq\tc\t3\t7\n",
        "q Q0 a -1 2 x\nq Q0 b -1 3 x\nq Q0 c -1 1 x\n",
        '{"q": {"a": 2, "b": 3, "c": 1}}',
        "qid,docno,distance\nq,a,0.2\nq,b,0.1\nq,c,0.3\n",
        '{"query_id": "q", "doc_id": "b", "rank": 1}\n{"query_id": "q", "doc_id": "c", "rank": 3}\n'
        '{"query_id": "q", "doc_id": "a", "rank": 2}',
        "q Q0 b 1 0 x\nq Q0 c 3 0 x\nq Q0 a 2 0 x\n",
        "q Q0 b 1 3 x\nq Q0 a 2 2 x\nq Q0 c 3 1 x\nq Q0 -1 4 3.4028235e38 x\nq Q0 z 5 -3.4028235e+38 x\n",
        "q Q0 b 1 3 x\nq Q0 a 2 2 x\nq Q0 c 3 1 x\nq Q0 -1 4 -inf x\n",
    ],
)
def test_runs_as_their_owners_have_them(file, contents):
    assert {query: list(docs) for query, docs in read_run(file(contents)).items()} == {"q": list("bac")}


def test_tabs_part_ids_that_hold_spaces(file):
    run = read_run(file("q\tQ0\tWindows 8 1 review\t1\t3.5\ta\nq\tQ0\td2\t2\t2.5\ta\n"))
    assert run.to_dict() == {"q": {"Windows 8 1 review": 3.5, "d2": 2.5}}


@pytest.mark.parametrize(
    "contents",
    [
        "q Q0 b 1 0.1 x\nq Q0 a 2 0.2 x\nq Q0 c 3 0.3 x\nq Q0 -1 4 3.4028235e38 x\n",
        "q Q0 b 1 0.1 x\nr Q0 b 1 0.1 x\nq Q0 a 2 0.2 x\nr Q0 a 2 0.2 x\nq Q0 c 3 0.3 x\n",
        "q c 3\nq a 2\nq b 1\n",
    ],
)
def test_an_order_that_is_in_doubt_must_be_stated(file, contents):
    with pytest.raises(InputError, match="--order a=ascending"):
        read_run(file(contents))
    assert list(fuse([file(contents)], order={"a": "ascending"})["q"]) == list("bac")
    assert list(fuse([file(contents)], order={"a": "descending"})["q"]) == list("cab")


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("1 0 17 1\n1 0 18 0\n", "looks like judgements"),
        ("q a 0.9 1\nq b 0.2 2\n", "rank first"),
        ('// my run\n{"q": {"a": 1}}', "line 1: bad JSON"),
        ("qid,docno,score\nq,a,1\nq,b,\n", "line 3: the score is missing"),
    ],
)
def test_other_layouts_are_not_taken_for_a_run(file, contents, message):
    with pytest.raises(InputError, match=message):
        read_run(file(contents))


def test_runs_are_named_after_their_files(tmp_path):
    assert list(run_names([tmp_path / "Run.2.dat.xz", tmp_path / "bm25.k1"])) == ["Run.2", "bm25.k1"]
    assert list(run_names([tmp_path / "a/run.txt", tmp_path / "b/run.txt"])) == ["a/run.txt", "b/run.txt"]
    with pytest.raises(InputError, match="given 2 times"):
        run_names([tmp_path / "a", tmp_path / "b/../a"])


def test_a_column_called_distance_may_hold_similarities():
    frame = pl.DataFrame({"query": "q", "doc": ["a", "b"], "rank": [1, 2], "distance": [0.9, 0.1]})
    with pytest.raises(InputError, match="distances would rise"):
        read_run(frame)
    assert read_run(frame, "descending")["q"] == {"a": 0.9, "b": 0.1}


def test_an_empty_column_of_documents_is_called_that(tmp_path):
    (tmp_path / "a.csv").write_text("query,doc,rank,score\nq,,1,2.5\n")
    with pytest.raises(InputError, match="line 2: the document is empty"):
        read_run(tmp_path / "a.csv")


@pytest.mark.parametrize("ending", ["", "\n"], ids=["regular", "blank line"])
@pytest.mark.parametrize(
    "line", ['"q"\t"é"\t0.5', '"q" "Q0" "é" 1 0.5 "x"', "q\té\xa0\t0.5", "q\tQ0\t\u3000é\t1\t0.5\tx"]
)
def test_quotes_and_padding_are_no_part_of_an_id(file, line, ending):
    assert read_run(file(f"{line}\n{ending}")).to_dict() == {"q": {"é": 0.5}}
