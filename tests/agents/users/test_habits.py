import pytest

from metasearch_agents.users.cohort import Cohort
from metasearch_agents.users.habits import Habits
from metasearch_agents.users.presets import NAMES, preset
from metasearch_sim import InputError, build
from metasearch_sim.broker import plugins
from metasearch_sim.study.api import prepare

plugins.load()


@pytest.mark.parametrize("name", NAMES)
def test_a_preset_says_where_each_number_came_from(name):
    assert {key.split(".")[0] for key in preset(name)["sources"]} == set(Habits.model_fields)


def test_a_key_overrides_its_part_alone():
    usual, own = Cohort(), Cohort(fresh=0.9, clicks={"pull": [1.0]})
    assert (own.fresh, own.clicks.pull) == (0.9, [1])
    assert (own.snippet, own.clicks.examination) == (usual.snippet, preset("web")["clicks"]["examination"])
    assert Cohort(clicks="dbn").clicks.pull == usual.clicks.pull
    assert Cohort(habits="textbook", clicks="dbn").clicks.pull is None
    assert Cohort(clicks={"eta": 2}).clicks.kind == "position"


def test_a_file_is_found_beside_the_scenario_and_counts_as_an_input(tmp_path):
    (tmp_path / "mine.toml").write_text('format = 1\nfresh = 0.05\nclicks = { kind = "dcm", persistence = [0.7] }')
    (tmp_path / "s.toml").write_text('[users.all]\nhabits = "mine.toml"\nvotes = 0.5')
    study = prepare(tmp_path / "s.toml")
    cohort = study.arms["main"].users["all"]
    assert (cohort.fresh, cohort.votes, cohort.clicks.persistence) == (0.05, 0.5, [0.7])
    assert cohort.dwell == preset("web")["dwell"]
    assert study.inputs == [tmp_path / "mine.toml"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "no habits file.*Choices: web, tasks, textbook"),
        ("format = 2", "the format 2"),
        ("frsh = 0.1", "mine.toml: unknown key 'frsh'. Did you mean 'fresh'"),
        ("query,doc\n1,2", "not a habits file"),
        ("clicks = { kind = 'ubm', examination = [[1, 1]] }", "one chance in its first row"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    if text:
        (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        build({"users": {"all": {"habits": str(tmp_path / "mine.toml")}}})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_habits_file_may_be_saved_as_any_other_file_may(tmp_path, encoding):
    (tmp_path / "own.toml").write_text("# Habits of the people in a café\r\nfresh = 0.125\r\n", encoding=encoding)
    study = prepare({"users": {"all": {"habits": str(tmp_path / "own.toml")}}})
    assert study.arms["main"].users["all"].fresh == 0.125
