import numpy as np
import polars as pl
import pytest

from metasearch_sim import InputError, fuse, read_run

RUNS = [{"q": {"a": 2.0, "b": 1.0}, "r": {"c": 1.0}}, {"q": {"b": 5.0}}]
MERGED = {"q": {"b": 1 / 62 + 1 / 61, "a": 1 / 61}, "r": {"c": 1 / 61}}


def columns(run, names):
    rows = [(query, doc, score) for query, docs in run.items() for doc, score in docs.items()]
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def test_nested_dicts_and_lists():
    assert fuse(RUNS) == fuse([{"q": ["a", "b"], "r": ("c",)}, {"q": ["b"]}]) == MERGED
    assert fuse(RUNS, depth=1) == {"q": {"b": MERGED["q"]["b"]}, "r": MERGED["r"]}
    assert fuse({"x": RUNS[0], "y": RUNS[1]}, k=0, weights={"x": 4})["q"] == {"a": 4, "b": 3}


def test_whole_number_ids_come_back_as_numbers():
    assert fuse([{7: np.array([30, 4])}, {7: {4: 0.5}}], k=0) == {7: {4: 1.5, 30: 1}}


@pytest.mark.parametrize("names", [("query_id", "doc_id", "score"), ("qid", "docno", "score")])
@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_data_frames_come_back_as_they_came(library, names):
    frame = pytest.importorskip(library).DataFrame
    merged = fuse([frame(columns(run, names)) for run in RUNS])
    assert isinstance(merged, frame)
    assert {name: merged[name].to_list() for name in merged.columns} == {**columns(MERGED, names), "rank": [1, 2, 1]}


@pytest.mark.parametrize("libraries", [("polars", "polars"), ("pandas", "pandas"), ("polars", "pandas")])
def test_frames_keep_their_other_columns(libraries):
    first, second = (pytest.importorskip(library).DataFrame for library in libraries)
    lexical = first({"qid": [1, 1], "query": ["jaws"] * 2, "docno": ["a", "b"], "score": [2.0, 1.0]})
    dense = second({"qid": [1, 1], "query": ["jaws"] * 2, "doc_id": ["b", "c"], "rank": [1, 2], "title": ["B", "C"]})
    merged = fuse([lexical, dense], k=0, depth=2)
    assert list(merged.columns) == ["qid", "docno", "query", "title", "rank", "score"]
    assert [merged[name].to_list()[0] for name in merged.columns] == [1, "b", "jaws", "B", 1, 1.5]
    assert merged["query"].to_list() == ["jaws"] * 2


def test_an_engine_may_have_no_results():
    frame = pl.DataFrame({"qid": ["q"], "docno": ["a"], "score": [2.0]})
    assert fuse([pl.DataFrame([]), frame], k=0).rows() == [("q", "a", 1, 1)]
    assert fuse([{"q": None, "r": ["a"]}], k=0) == {"q": {}, "r": {"a": 1}}


def test_a_window_cuts_the_inputs_and_a_depth_the_output():
    runs = [list("aabx"), list("cdx")]
    assert fuse(runs, k=10, depth=1) == {"x": 2 / 13}
    assert fuse(runs, k=0, window=2) == {"a": 1, "c": 1, "b": 0.5, "d": 0.5}


def test_the_padding_of_a_vector_index_is_no_document():
    assert fuse([np.array([7, -1, -1]), {4: 0.5, -1: -np.inf}], k=0) == {4: 1, 7: 1}


def test_a_frame_of_ranks_in_any_order():
    frame = pl.DataFrame({"query": [1, 2, 1], "doc": ["b", "c", "a"], "rank": [2, 1, 1]})
    assert fuse([frame], k=0).rows() == [(1, "a", 1, 1), (1, "b", 2, 0.5), (2, "c", 1, 1)]


def test_files_and_loaded_runs(tmp_path):
    paths = [tmp_path / "x.txt", tmp_path / "y.txt"]
    for run, path in zip(RUNS, paths, strict=True):
        fuse([run], out=path)
    assert fuse(paths) == fuse([paths[0], RUNS[1]]) == fuse(map(read_run, paths)).to_dict() == MERGED
    with pytest.raises(InputError, match="one of the inputs"):
        fuse(paths, out=paths[1])


def test_many_queries_of_uneven_size_agree_with_plain_python():
    random = np.random.default_rng(0)
    sizes = [*random.integers(1, 400, 300), 30_000]
    runs = [
        {f"q{i}": [f"d{doc}" for doc in random.permutation(2 * size)[:size]] for i, size in enumerate(sizes)}
        for _ in "ab"
    ]
    for query, merged in fuse(runs).items():
        expected = {}
        for run in runs:
            for rank, doc in enumerate(run[query], 1):
                expected[doc] = expected.get(doc, 0) + 1 / (60 + rank)
        assert list(merged.items()) == sorted(expected.items(), key=lambda item: (-item[1], item[0]))


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([], "no runs"),
        ("a.txt", "in a list"),
        ([{"q": {"a": float("nan")}}], "run-1: query 'q': the score of 'a' is nan"),
        ([{"q": {"a": None}}], "query 'q': .*not a .*number"),
        ([{"q": {1.5: 1}}], "neither text nor a whole number"),
        ([{"q": {"a", "b"}}], "needs {doc: score} or a list"),
        ([{1: ["a"], "1": ["b"]}], "both as text and as a number"),
        ([[("a", 1.0), ("b", 2.0)]], "rise down the list"),
        ([{"a": 10**400}], "not a number"),
        ([["a"], {"q": ["a"]}], "in one way"),
        ([pl.DataFrame({"qid": ["q"], "score": [1]})], "the column 'doc_id' .* is missing"),
        ([pl.DataFrame({"qid": ["q", None], "doc": ["a", "b"], "score": [1, 2]})], "row 2: the query is empty"),
    ],
)
def test_bad_runs_are_explained(runs, message):
    with pytest.raises(InputError, match=message):
        fuse(runs)


@pytest.mark.parametrize("norm", ["min-max", "max", "sum", "z-score"])
def test_scores_that_would_overflow_are_refused(norm):
    run = {"a": 1.7e308, "b": 1e308, "c": -1.7e308}
    with pytest.raises(InputError, match="too large for the norm"):
        fuse([run], "combsum", norm=norm)
    assert list(fuse([run], "combsum", norm="rank")) == list("abc")


def test_three_thirds_weigh_as_much_as_one():
    assert fuse([["a", "b"]] * 3 + [["b", "a"]], "condorcet", weights=[1 / 3] * 3 + [1]) == {"a": 0.5, "b": 0.5}


@pytest.mark.parametrize("option", [{"columns": {"doc": "sku"}}, {"topics": "topics.tsv"}])
def test_the_options_of_a_log_are_refused_without_one(option):
    with pytest.raises(InputError, match=r"of a click log\. Give --clicks"):
        fuse(RUNS, **option)
