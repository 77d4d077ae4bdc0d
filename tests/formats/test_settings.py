import pytest

from metasearch_sim import InputError, build
from metasearch_sim.formats.settings import read_toml


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_scenario_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "s.toml").write_bytes('description = "Un café à Zürich"\r\nsteps = 2\r\n'.encode(encoding))
    assert read_toml(tmp_path / "s.toml") == {"description": "Un café à Zürich", "steps": 2}


@pytest.mark.parametrize("path", [r"C:\Users\me\docs.csv", r"data\docs.csv", r"data\new.csv"])
def test_a_windows_path_in_double_quotes_is_explained(tmp_path, path):
    (tmp_path / "s.toml").write_text(f'[world]\nkind = "corpus"\ndocuments = "{path}"\n')
    with pytest.raises(InputError, match="Put a Windows path in single quotes"):
        build(tmp_path / "s.toml")
