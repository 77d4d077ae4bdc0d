import tomllib

import pytest

from metasearch_agents.users.habits import read_habits
from metasearch_sim import InputError


@pytest.mark.parametrize("text", ["", " \n", "# Habits\n", "format = 1\n[clicks]\n[sources]\nclicks = 'May'\n"])
def test_a_file_that_sets_no_habit_is_refused(text, tmp_path):
    (tmp_path / "habits.toml").write_text(text)
    with pytest.raises(InputError, match="sets no habit"):
        read_habits(tmp_path / "habits.toml")


@pytest.mark.realdata
def test_a_file_that_0_2_0_wrote_gives_its_cohort_every_key(data, small):
    path = data.parent / "released/0.2.0/habits.toml"
    written = {key: value for key, value in tomllib.loads(path.read_text()).items() if key not in ("format", "sources")}
    written |= {"loyalty": 1, "passing": 0, "activity_spread": 0, "favourites": 4}  # the only users that 0.2.0 had
    assert read_habits(path)[0] == written | {"loyalty_spread": 0.5, "passing_half_life": 1.5}
    by_file, by_keys = (
        small({"users.everyone": {"count": 200} | keys}, 2).day for keys in ({"habits": str(path)}, written)
    )
    assert by_file.clicks.any()
    assert by_file.clicks.tolist() == by_keys.clicks.tolist()
