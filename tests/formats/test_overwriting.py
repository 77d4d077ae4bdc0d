import pytest

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.overwriting import CHECKSUM, check_output, sealed, unedited


@pytest.fixture
def mine(tmp_path):
    (path := tmp_path / "mine.txt").write_text("a week's work")
    return path


def test_a_file_is_replaced_only_if_it_is_empty_or_ours_or_by_force(mine):
    with pytest.raises(InputError, match=r"mine.txt already exists\. .*--force"):
        check_output(mine)
    with pytest.raises(InputError, match=r"not as this command left it\. Move it"):
        check_output(mine, lambda path: False, force=None)
    check_output(mine, lambda path: path == mine)
    check_output(mine, force=True)
    mine.write_text("")
    check_output(mine)


def test_an_input_is_never_replaced_under_any_name(mine):
    (link := mine.with_name("link")).symlink_to(mine)
    with pytest.raises(InputError, match="one of the inputs"):
        check_output(mine, inputs=[None, {"q": {"d": 1}}, "rrf", ["absent", str(link)]], force=True)


def test_a_folder_and_a_missing_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="it is a folder"):
        check_output(tmp_path, force=True)
    with pytest.raises(InputError, match="there is no folder"):
        check_output(tmp_path / "absent" / "out.txt")


def test_a_sealed_file_is_known_until_it_is_edited(mine):
    assert not unedited(mine)
    contents = sealed(f"# {CHECKSUM}\nrate = 0.25 # é\n")
    for written, expected in [
        (contents, True),
        (contents.replace(b"\n", b"\r\n"), True),
        (contents.replace(b"0.25", b"0.26"), False),
        (contents + b"# my note\n", False),
        (b"\xff" + contents, False),
    ]:
        mine.write_bytes(written)
        assert unedited(mine) == expected
