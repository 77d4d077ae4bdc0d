import json

import polars as pl
import pytest

import metasearch_sim
from metasearch_sim import InputError, fuse, load_merge, read_run, tune


def mapped(run, function):
    return {query: {doc: function(score) for doc, score in docs.items()} for query, docs in run.items()}


def frame(run, column="score"):
    rows = [(query, doc, rank, docs[doc]) for query, docs in run.items() for rank, doc in enumerate(docs, 1)]
    return pl.DataFrame(rows, ["query", "doc", "rank", column], orient="row")


@pytest.fixture(scope="module")
def distances(collection, tmp_path_factory):
    """A merge tuned on distances, its runs and judgements, and what it should give."""
    runs, qrels = collection({"text": 1, "knn": 2}, 12)
    runs["knn"], path = mapped(runs["knn"], lambda score: 20 - score), tmp_path_factory.mktemp("tuned") / "m.json"
    table = dict(tune(runs, qrels, order={"knn": "ascending"}, save=path).merge)
    return path, runs, qrels, fuse(runs | {"knn": mapped(runs["knn"], lambda each: -each)}, table.pop("kind"), **table)


def test_a_merge_tuned_on_distances_reads_them_so(distances, tmp_path):
    path, runs, _, expected = distances
    (tmp_path / "knn.json").write_text(json.dumps(runs["knn"]))
    given = runs["knn"], tmp_path / "knn.json", frame(runs["knn"]), frame(runs["knn"], "distance")
    for knn in *given, read_run(tmp_path / "knn.json", "ascending"):
        assert fuse(runs | {"knn": knn}, path) == expected
    assert fuse(runs | {"knn": knn}, path, order={"knn": "ascending"}) == expected
    for knn in runs["knn"]["q0"], runs["knn"]["q0"].items():
        assert load_merge(path)({"text": runs["text"]["q0"], "knn": knn}) == expected["q0"]


def test_input_that_contradicts_the_file_is_refused(distances):
    path, runs, *_ = distances
    similar, merge = mapped(runs["knn"], lambda each: 1 / each), load_merge(path)
    for knn in similar, frame(similar), frame(similar).drop("rank"), read_run(frame(similar)):
        with pytest.raises(InputError, match=r"knn: .*(fall|tuned on ascending)"):
            fuse(runs | {"knn": knn}, path)
    for order in {"knn": "descending"}, {"text": "ascending"}:
        with pytest.raises(InputError, match="but these are read as"):
            fuse(runs, path, order=order)
    for knn, message in ([("a", 0.9), ("b", 0.1)], "fall down"), ({"a": -0.1, "b": -0.9}, "are negative"):
        with pytest.raises(InputError, match=message):
            merge({"knn": knn})
    assert list(merge({"knn": {"a": 0.9, "b": -1e-7}})) == ["b", "a"]


def test_bare_ids_are_refused_only_where_scores_count(distances, tmp_path):
    path, runs, qrels, _ = distances
    with pytest.raises(InputError, match="has only ranks"):
        load_merge(path)({"text": ["a", "b"]})
    with pytest.raises(InputError, match="has only ranks"):
        fuse({"text": frame(runs["text"]).drop("score")}, path)
    tune({"text": runs["text"]}, qrels, method="rrf", save=tmp_path / "m.json")
    assert list(load_merge(tmp_path / "m.json")([["b", "a"]])) == ["b", "a"]
    tune({"text": {query: list(docs) for query, docs in runs["text"].items()}}, qrels, save=tmp_path / "m.json")
    assert list(load_merge(tmp_path / "m.json")([["b", "a"]])) == ["b", "a"]
    with pytest.raises(InputError, match="tuned on ranks alone"):
        load_merge(tmp_path / "m.json")([{"a": 3.0}])


def write(folder, **files):
    for name, nested in files.items():
        (folder / f"{name}.json").write_text(json.dumps(nested))
    return [str(folder / f"{name}.json") for name in files]


def test_a_world_must_read_distances_as_the_merge_was_tuned(distances, tmp_path):
    path, runs, qrels, _ = distances
    *files, judged = write(tmp_path, **runs, qrels=qrels)
    scenario = {"world": {"kind": "trec", "runs": files, "qrels": judged}, "broker": {"merge": str(path)}}
    with pytest.raises(InputError, match='"knn" = "ascending"'):
        metasearch_sim.build(scenario)
    metasearch_sim.build(scenario, {"world.order": {"knn": "ascending"}}).close()


def test_a_run_that_is_much_better_reversed_is_refused_until_its_order_is_stated(distances):
    _, runs, qrels, _ = distances
    for window in None, 3:
        with pytest.raises(InputError, match=r"knn is much better reversed.*--order knn=ascending"):
            tune(runs, qrels, window=window)
    assert "check the order that you gave: knn." in tune(runs, qrels, order={"knn": "descending"}).summary()


@pytest.fixture
def scored(capsys, tmp_path):
    """Return a function that gives what `fuse --qrels` prints."""
    from metasearch_sim.cli.commands.offline import fuse_command

    def score(runs, qrels, method="rrf"):
        *files, judged = map(type(tmp_path), write(tmp_path, **runs, qrels=qrels))
        fuse_command(files, [str(method)], qrels=judged, measure=["nDCG@10"])
        return capsys.readouterr().out

    return score


def test_a_merge_is_not_tested_on_the_queries_that_it_was_tuned_on(collection, scored, tmp_path):
    (runs, qrels), path = collection({"a": 1, "b": 1}, 12), tmp_path / "m.json"
    seen, others = dict(list(qrels.items())[:7]), dict(list(qrels.items())[7:])
    tune(runs, seen, save=path)
    assert "95% interval" not in scored(runs, seen, path)
    assert "tuned on 7 of these queries" in scored(runs, qrels, path)

    def against_rrf(judged):
        return next(line for line in scored(runs, judged, path).splitlines() if " RRF " in line).split()[3:7]

    assert against_rrf(qrels) == against_rrf(others)

    def renamed(run):
        return {query: {f"other-{doc}": value for doc, value in docs.items()} for query, docs in run.items()}

    assert "tuned on" not in scored({name: renamed(run) for name, run in runs.items()}, renamed(qrels), path)


def test_format_1_is_not_tested_on_as_many_queries_as_it_was_tuned_on(collection, scored, saved):
    runs, qrels = collection({"a": 1, "b": 1}, 6)
    assert "95% interval" not in scored(runs, qrels, saved("combsum", about={"queries": 6}))
    assert "95% interval" in scored(runs, qrels, saved("combsum", about={"queries": 60}))


def test_fuse_refuses_to_score_a_run_backwards(distances, scored):
    path, runs, qrels, _ = distances
    with pytest.raises(InputError, match="knn is much better reversed"):
        scored(runs, qrels)
    assert "reversed" not in scored(runs, qrels, path)


def test_a_query_that_retrieves_itself_is_left_out_but_ids_that_coincide_are_scored(scored):
    run, qrels = {query: {query: 2, "answer": 1} for query in "123"}, {query: {"answer": 1} for query in "123"}
    printed = scored({"x": run}, qrels)
    assert printed.count("1.0000") == 2
    assert "left out, as BEIR does" in printed
    assert tune({"x": run}, qrels, folds=2).scores["nDCG@10"].to_list() == [1, 1, 1]
    assert scored({"x": run}, {query: {query: 1} for query in "123"}).count("1.0000") == 2
    printed = scored({"x": dict.fromkeys("123", run["1"])}, qrels)
    assert printed.count("0.6309") == 2  # 1 / log2(3)
    assert "For 1 of 3 queries" in printed
