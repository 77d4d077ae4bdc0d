import ast
import json
import random
import runpy
import subprocess
import sys

import pytest

from metasearch_sim import InputError, load_merge, tune
from metasearch_sim.offline.batch.merging import find_merge
from metasearch_sim.offline.tuning.export import python_source

NAMES = ['"""\nraise SystemExit #', "a\\", "it's {{ 7 * 7 }} {0} %s", "检索\u2028\x00", "checksum 00000000", "lists"]
NORMS = ["min-max", "max", "sum", "z-score", "rank"]
KINDS = ["descending", "descending", "ascending", "distances", "ranks"]

pytestmark = pytest.mark.filterwarnings("ignore:the merge knows")


def function_of(source):
    exec(source, space := {})
    return space["merge"]


def some_merge(draw, engines):
    weights = {name: draw.choice([1, 0.5, 0, round(draw.random(), 4)]) for name in engines} | {engines[0]: 1}
    signals = [*NORMS, "rrf-0", "rrf-2", "rrf-60"]
    mix = {name: {each: draw.choice([1, draw.random()]) for each in draw.sample(signals, 3)} for name in engines[1:]}
    options = [
        ("linear", "mix", mix),
        ("rrf", "k", draw.choice([0, 1.875, 60])),
        ("combsum", "norm", draw.choice(NORMS)),
    ]
    kind, key, value = draw.choice(options)
    return {"kind": kind, "weights": weights, key: value}


def some_list(draw, kind):
    """Return results in any shape: often tied or all equal, and sometimes repeated, padded or absent."""
    docs = draw.choices([*"abcdefghé", 7, 10, -1], k=draw.choice([0, 1, 2, 5, 9]))
    if kind == "ranks" or not docs:
        return docs or draw.choice([None, [], {}])
    values = draw.choice([[2.5], [0, 1, 2, 3], [draw.uniform(0, 9) for _ in range(30)]])
    shift = 0 if kind == "distances" else draw.choice([0, -4])
    scores = sorted((draw.choice(values) + shift for _ in docs), reverse=kind == "descending")
    pairs = list(zip(docs, scores, strict=True))
    return draw.choice([pairs, dict(pairs)])


def test_it_gives_what_load_merge_does_on_a_thousand_inputs(saved):
    draw, merged, tied, late = random.Random(0), 0, 0, 0
    for number in range(50):
        engines, window = draw.sample(NAMES, draw.randint(2, 5)), draw.choice([None, 1, 3, 6])
        merge, kinds = some_merge(draw, engines), {name: draw.choice(KINDS) for name in engines}
        theirs = load_merge(saved(merge, engines, f"{number}.json", window=window, scores=kinds))
        ours = function_of(python_source(find_merge(merge).model_dump(mode="json"), engines, window, kinds))
        for _ in range(20):
            present = draw.sample(engines, draw.randint(1, len(engines))) + ["stranger"] * (draw.random() < 0.2)
            lists = {name: some_list(draw, kinds.get(name, "descending")) for name in present}
            expected = theirs(lists)
            assert list(ours(lists).items()) == list(expected.items()), (merge, window, kinds, lists)
            merged += len(expected) > 1
            tied += len(set(expected.values())) < len(expected)
            late += min(expected.values(), default=0) < 0
    assert min(merged - 500, tied, late) > 100


@pytest.mark.parametrize(
    "lists",
    [
        {"a": ["x", "y"]},
        {"a": {"x": float("nan")}},
        {"a": [("x", 1), ("y", 2)]},
        {"b": {"x": -0.1, "y": -0.2}},
        {"b": [("x", 0.9), ("y", 0.2)]},
        {"c": {"x": 1}},
    ],
)
def test_it_refuses_what_it_would_misread(saved, lists):
    merge, kinds = {"kind": "combsum", "norm": "sum", "weights": {}}, {"a": "descending", "b": "distances"}
    with pytest.raises(InputError):
        load_merge(saved(merge, scores=kinds))(lists)
    with pytest.raises(ValueError, match="tuned"):
        function_of(python_source(merge, ["a", "b"], None, kinds))(lists)


@pytest.mark.parametrize("method", [None, "rrf", "combsum"])
def test_a_tuned_merge_is_one_function_that_runs_without_any_package(collection, tmp_path, method):
    runs, qrels = collection(dict(zip(NAMES, [1, 0.5, 0.2], strict=False)), 12)
    tuned = tune(runs, qrels, method=method, window=10, for_="python", save=tmp_path / "merge.py")
    tuned.save(tmp_path / "merge.json")
    lists = {name: run["q0"] for name, run in runs.items()}
    assert [type(node) for node in ast.parse(tuned.python()).body] == [ast.FunctionDef]
    program = f"{tuned.python()}\nprint(list(merge({lists!a})))"
    said = subprocess.check_output([sys.executable, "-I", "-S", "-c", program], text=True)
    assert ast.literal_eval(said) == list(load_merge(tmp_path / "merge.json")(lists))
    assert list(runpy.run_path(tmp_path / "merge.py")["merge"](lists)) == ast.literal_eval(said)


def test_an_edited_function_is_not_replaced(collection, tmp_path):
    tuned, path = tune(*collection({"a": 1, "b": 0.5}, 8), method="rrf"), tmp_path / "merge.py"
    tuned.save(path)
    tuned.save(path)
    path.write_text(path.read_text() + "# mine\n")
    with pytest.raises(InputError, match="already exists"):
        tuned.save(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "rrf,condorcet"}, "'condorcet' cannot be"),
        ({"method": "combsum", "parameters": {"norm": "borda"}}, "only the norms"),
    ],
)
def test_other_merges_are_refused_before_the_runs_are_read(options, message):
    with pytest.raises(InputError, match=message):
        tune(["absent.run"], "absent.txt", for_="python", **options)


def test_the_command_prints_the_function_alone_and_takes_a_file_of_folds(collection, cli, tmp_path):
    runs, qrels = collection({"a": 1, "b": 0.5}, 6)
    for name, contents in (runs | {"qrels": qrels, "folds": [["q0", "q1"], ["q2", "q3", "q4", "q5"]]}).items():
        (tmp_path / f"{name}.json").write_text(json.dumps(contents))
    done = cli("tune", "a.json", "b.json", "--qrels", "qrels.json", "--folds", "folds.json", "--for", "python")
    assert list(function_of(done.stdout)({"a": {"x": 1, "y": 2}})) == ["y", "x"]
    assert "2-fold" in done.stderr
