import subprocess
import sys
from uuid import UUID

import numpy as np
import polars as pl
import pytest
from pytest import approx

from metasearch_sim import InputError, fuse, load_merge, read_run
from metasearch_sim.offline.batch.merging import find_merge

A, B = {"x": 9.0, "y": 5.0, "z": 1.0}, {"y": 0.8, "w": 0.6, "x": 0.4}
LINEAR = {
    "kind": "linear",
    "weights": {"a": 0.25, "b": 0.75},
    "mix": {"a": {"min-max": 1}, "b": {"sum": 3, "rrf-2": 1}},
}
FROM_B = {"y": 0.75 * (3 * 2 / 3 + 1), "w": 0.75 * (3 / 3 + 3 / 4), "x": 0.75 * 3 / 5}


def test_format_1_scores_as_documented(saved):
    expected = {"y": FROM_B["y"] + 0.25 / 2, "w": FROM_B["w"], "x": FROM_B["x"] + 0.25, "z": 0}
    path = saved(LINEAR)
    for merged in fuse({"b": B, "a": A}, str(path)), load_merge(path)({"b": B, "a": A}), load_merge(path)([A, B]):
        assert merged == approx(expected)
        assert list(merged) == list("ywxz")


def test_an_engine_may_be_missing(saved):
    merge = load_merge(saved(LINEAR))
    assert fuse({"b": B}, saved(LINEAR)) == merge({"b": B}) == merge([None, B]) == approx(FROM_B)
    assert merge({}) == merge([[], []]) == {}


def test_results_past_the_window_or_of_an_unknown_engine_go_last(saved, caplog):
    path = saved({"kind": "combsum", "weights": {"a": 2}}, window=2)
    merged = fuse({"a": A, "b": B, "c": ["v", "z", "u"]}, path)
    assert list(merged) == list("xywzvu")
    assert [merged[doc] for doc in "xyw"] == [2, 1, 0]
    assert "but not 'c'" in caplog.text
    with pytest.raises(InputError, match="tuned for a, b, but the engines are run-1, run-2"):
        fuse([A, B], path)


@pytest.mark.parametrize(
    "lists",
    [
        {"a": {10: 1, 9: 1, 8: 0}, "b": [8, 7, 8]},
        {"a": dict.fromkeys("pqr", 1), "b": {"r": 2, "s": 1}},
        {"a": {4: 0.9, -1: -3.4028235e38}, "b": {5: -2, 4: -3}},
    ],
)
def test_a_loaded_merge_reads_ties_repeats_and_padding_as_fuse_does(saved, lists):
    path = saved({"kind": "rrf", "weights": {"b": 2}})
    assert list(load_merge(path)(lists).items()) == list(fuse(lists, path).items())


def test_a_loaded_merge_takes_pairs_and_refuses_what_it_would_misread(saved):
    merge = load_merge(saved(LINEAR))
    assert merge({"b": list(B.items())}) == approx(FROM_B)
    for lists, message in ([A], "a list for each"), ({"a": {"x": None}}, "not a"), ([[("x", 1), ("y", 2)], B], "rise"):
        with pytest.raises(InputError, match=message):
            merge(lists)


def test_loading_does_not_import_mesa(saved):
    code = "import sys, metasearch_sim as m; m.load_merge(sys.argv[1])([[1], [2]]); print('mesa' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", code, saved(LINEAR)], capture_output=True, text=True).stdout == "False\n"
    )


@pytest.mark.parametrize(
    ("merge", "more", "message"),
    [
        ("rrf", {"metasearch_sim_merge": 3}, "format 3.*Upgrade"),
        ("rrf", {"windw": 3}, "Did you mean 'window'"),
        ("rrf", {"scores": {"c": "ranks"}}, "scores: unknown engine 'c'"),
        ("os.system", {}, "unknown merge"),
        ("adaptive", {}, "learns, so it cannot be saved"),
        ({"kind": "local-kemeny", "base": "merge.json"}, {}, "names another saved merge"),
        ({"kind": "linear", "mix": {"a": {"rrf": 1}}}, {}, "unknown signal"),
        ({"kind": "rrf", "weights": {"a": -1}}, {}, "weights.a"),
        ({"kind": "rrf", "weights": {"c": 1}}, {}, "unknown engine 'c'"),
    ],
)
def test_a_bad_file_is_refused(saved, merge, more, message):
    with pytest.raises(InputError, match=message):
        load_merge(saved(merge, **more))


def test_opensearch_scores_and_pipeline():
    weights, lists = {"a": 0.25, "b": 0.75}, {"a": {"x": 4, "y": 3}, "b": {"y": 2}}
    for technique, x, y in (
        ("min_max", 0.25, 0.25 * 0.001 + 0.75),
        ("l2", 0.25 * 4 / 5, 0.25 * 3 / 5 + 0.75),
        ("rrf", 0.25 / 61, 0.25 / 62 + 0.75 / 61),
    ):
        assert fuse(lists, "opensearch", technique=technique, weights=weights) == approx({"x": x, "y": y})
    spec = find_merge({"kind": "opensearch", "technique": "rrf", "rank_constant": 9, "weights": {"b": 3}})
    combination = {"technique": "rrf", "rank_constant": 9, "parameters": {"weights": [0.75, 0.25]}}
    assert spec.pipeline("ba") == {
        "phase_results_processors": [{"score-ranker-processor": {"combination": combination}}]
    }


def test_opensearch_gives_1_to_each_of_equal_scores():
    lists = {"filter": {"x": 7, "y": 7}, "knn": {"y": 5, "w": 2, "z": 1}}
    merged = fuse(lists, "opensearch", weights=[0.4, 0.6])
    assert merged == approx({"y": 0.4 + 0.6, "x": 0.4, "w": 0.6 / 4, "z": 0.6 * 0.001})


@pytest.fixture(params=["fuse", "load_merge"])
def merge(request, saved):
    path = saved(LINEAR)
    return load_merge(path) if request.param == "load_merge" else lambda lists: fuse(lists, path)


def test_every_shape_of_a_list_is_read_alike(merge):
    for results in B.items(), zip(B, B.values(), strict=True), [[doc, np.float32(score)] for doc, score in B.items()]:
        assert merge({"b": results}) == approx(FROM_B)
    assert list(merge({"b": {UUID(int=1): 1, UUID(int=2): 2}})) == [UUID(int=2), UUID(int=1)]


def test_a_series_is_read_as_scores_by_id_or_as_ids_unless_it_could_be_either(merge):
    pandas = pytest.importorskip("pandas")
    assert merge({"b": pandas.Series(B)}) == approx(FROM_B)
    assert list(merge({"b": pandas.Series({7: 0.1, 5: 0.9})})) == [5, 7]
    assert list(merge({"b": pandas.Series(["y", "x"], [7, 3])})) == ["y", "x"]
    for values in [7, 5], [0.9, 0.1]:
        with pytest.raises(InputError, match="may hold ids or scores"):
            merge({"b": pandas.Series(values)})


@pytest.mark.parametrize(
    "results",
    [
        [("x", 2.0, "A title"), ("y", 1.0, "Another")],
        [("x", 2.0), "y"],
        [(2.0, 7), (1.0, 5)],
        [{"id": "x", "score": 2.0}],
        {"x", "y"},
        np.array([[7, 5, 3]]),
        pl.Series([0.9, 0.1]),
        pl.DataFrame({"doc": ["x"], "score": [1]}),
        b"xy",
    ],
)
def test_a_list_that_would_be_misread_is_refused(merge, results):
    with pytest.raises(InputError, match=r"^b: "):
        merge({"b": results})


@pytest.mark.realdata
def test_a_merge_that_0_2_0_saved_keeps_its_order(data):
    folder = data.parent / "released" / "0.2.0"
    runs = {name: read_run(folder / f"{name}.run") for name in ("bm25", "dense", "titles")}
    merged, loaded = fuse(runs, folder / "merge.json"), load_merge(folder / "merge.json")
    expected = {}
    for query, _, doc, *_ in map(str.split, (folder / "merged.run").read_text().splitlines()):
        expected.setdefault(query, []).append(doc)
    assert {query: list(docs) for query, docs in merged.items()} == expected
    assert {query: list(loaded([run[query] for run in runs.values()])) for query in expected} == expected
