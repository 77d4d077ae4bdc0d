import gzip
import lzma

import numpy as np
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
        CLEAN.replace(" ", "\t"),
        "  " + CLEAN.replace(" ", "  \t ").replace("\n", " \r\n\r\n"),
        "\ufeff# by me\n" + CLEAN,
        CLEAN.replace(" x", " my best run"),
        "q1 0 1e5 0 -.002 x\nq2 0 né#1 0 1.0 x\nq1 0 007 1 +3.5 x\n",
        CLEAN + "q1 Q0 007 3 1 x\n",
    ],
)
def test_a_file_as_people_save_it(file, contents):
    assert read_run(file(contents)).to_dict() == EXPECTED


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("xz", lzma)])
def test_compressed_files_in_and_out(file, tmp_path, suffix, codec):
    out = tmp_path / f"out.{suffix}"
    fuse([file(codec.compress(CLEAN.encode()), f"a.{suffix}")], out=out)
    assert codec.decompress(out.read_bytes()).decode().startswith(f"q1 Q0 007 1 {1 / 61} rrf\n")


def test_order_comes_from_the_score_and_ties_go_as_in_trec_eval(file):
    path = file("q Q0 a 1 1 x\nq Q0 b 2 1 x\nq Q0 c 3 2 x\n")
    assert list(fuse([path])["q"]) == list("cba")


def test_a_long_file_is_read_exactly_and_blamed_on_the_right_line(file):
    scores = np.random.default_rng(0).normal(size=120_000).tolist()
    lines = "".join(f"q{i // 7000} Q0 d{i} 1 {score} tag\n" for i, score in enumerate(scores))
    run = read_run(file(lines)).to_dict()
    assert [item for each in run.values() for item in each.items()] == [(f"d{i}", s) for i, s in enumerate(scores)]
    with pytest.raises(InputError, match="line 120001: "):
        read_run(file(lines + "q Q0 d 1"))


def test_every_number_is_rounded_as_python_rounds_it(file):
    random = np.random.default_rng(0)
    values = (random.normal(size=3000) * 10.0 ** random.integers(-25, 25, 3000)).tolist()
    texts = [format(value, style) for value in values for style in ("", ".17e", ".16E", ".4f", ".20f", ".0f")]
    # These lie half way between two doubles, or next to it.
    texts += [f"{2**53 + odd}{tail}" for odd in (1, 3) for tail in ("", ".0", ".01", "0e-1", "1e-1")]
    texts += ["4503599627370497.5", "5.", "-0", "1e-99999999999999999999"]
    run = read_run(file("".join(f"q Q0 {text} 1 {text} x\n" for text in texts)))
    assert run.to_dict()["q"] == {text: float(text) for text in texts}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"q Q0 d 1 nan x", "the score 'nan' is not a finite number"),
        (b"q Q0 d 1 -inf x", "the score '-inf'"),
        (b"q Q0 d 1 1e999 x", "the score '1e999'"),
        (b"q Q0 d 1 1,5 x", "the score '1,5'"),
        (b"q Q0 d 1 1.5x x", "the score '1.5x'"),
        (b'q Q0 d 1 "1.5 x', "the score '\"1.5'"),
        (b"q Q0 d 1 x^2 x", "the score 'x"),  # these bytes also start a zlib stream
        (b"q Q0 d 1 - x", "the score '-'"),
        (b"q Q0 d 1 1e- x", "the score '1e-'"),
        (b"q Q0 d 1 2.5", "there are 5 fields, not 6"),
        (b"q Q0 d 12 1 2.5 x", "there are 7 fields"),
        (b"q Q0 d 1 2.5 xq Q0 e 2 1.5 x", "there are 11 fields"),
        (b"q Q0 d 1 2.5 x\rq Q0 e 2 1.5 x", "lines end in a carriage return alone"),
        (b"qid Q0 docno rank score tag", "the rank 'rank'"),
        (b"q Q0 caf\xe9 1 2.5 x", "this is not UTF-8"),
    ],
)
def test_a_bad_line_is_named(file, line, message):
    with pytest.raises(InputError, match=rf"a\.run, line 5: {message}"):
        read_run(file(CLEAN.encode() + b"\n" + line + b"\n" + CLEAN.encode()))


@pytest.mark.parametrize("contents", ["", "\n \n", "# nothing\n"])
def test_an_empty_file_is_refused(file, contents):
    with pytest.raises(InputError, match=r"a\.run, line 1: the file is empty"):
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


def test_an_id_with_a_blank_is_not_written(tmp_path):
    with pytest.raises(InputError, match="'new york' cannot go in a TREC file"):
        fuse([["a", "new york"]], out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_runs_are_named_after_their_files(tmp_path):
    assert list(run_names([tmp_path / "Run.2.dat.xz", tmp_path / "bm25.k1"])) == ["Run.2", "bm25.k1"]
    assert list(run_names([tmp_path / "a/run.txt", tmp_path / "b/run.txt"])) == ["a/run.txt", "b/run.txt"]
    with pytest.raises(InputError, match="given 2 times"):
        run_names([tmp_path / "a", tmp_path / "b/../a"])
