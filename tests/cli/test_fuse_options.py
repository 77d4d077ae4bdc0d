import json

import pytest

from metasearch_sim import InputError, build

DISTANCES = "q Q0 a 1 0.1 x\nq Q0 b 2 0.2 x\nq Q0 c 3 0.3 x\n"


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "dense.txt").write_text(DISTANCES)
    (tmp_path / "words.tsv").write_text("q\tb\t1\nq\td\t2\nq\tc\t3\n")
    (tmp_path / "qrels").write_text("q 0 a 1\n")


def test_an_out_that_swallows_the_first_run_leaves_it_alone(cli, tmp_path):
    done = cli("fuse", "--out", "dense.txt", "words.tsv")
    assert (done.returncode, "--force" in done.stderr) == (2, True)
    assert (tmp_path / "dense.txt").read_text() == DISTANCES


def test_a_window_on_distances_written_as_json(cli, tmp_path):
    options = "--order", "dense=ascending", "--window", 2, "--set", "k=0", "--out", "out.json"
    done = cli("fuse", "dense.txt", "words.tsv", *options)
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "out.json").read_text()) == {"q": {"b": 1 / 2 + 1, "a": 1, "d": 1 / 2}}


def test_a_scenario_reads_distances_as_fuse_does(tmp_path):
    world = {"kind": "trec", "runs": str(tmp_path / "dense.txt"), "qrels": str(tmp_path / "qrels")}
    with pytest.raises(InputError, match="rise with the rank"):
        build({"world": world})
    model = build({"world": world | {"order": {"dense": "ascending"}}, "users": {"few": {"habits": "textbook"}}})
    model.step()
    assert model.log.latest["ndcg"] == 1
    with pytest.raises(InputError, match="no retrieved document is judged"):
        build({"world": world | {"runs": str(tmp_path / "words.tsv")}})


def test_tune_never_writes_over_its_plugin(cli, tmp_path):
    source = (
        "from metasearch_sim import register\n"
        "@register('merge', 'mine')\n"
        "def mine(lists, power: float = 2.5):\n"
        "    'Does nothing.'\n"
    )
    (tmp_path / "mine.py").write_text(source)
    given = "tune", "dense.txt", "words.tsv", "--qrels", "qrels", "--plugin", "mine.py"
    assert "mine.py is one of the inputs" in cli(*given, "--out", "mine.py", "--force").stderr
    assert (tmp_path / "mine.py").read_text() == source
