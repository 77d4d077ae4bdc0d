import pytest

from metasearch_sim import fuse

SCORED = {"q": {"m": 9.0, "z": 5.0, "a": 1.0}}


@pytest.mark.parametrize(
    ("method", "parameters"),
    [(method, {}) for method in ("rrf", "isr", "rbc", "borda", "median-rank", "condorcet", "mc4", "combmnz")]
    + [("combsum", {"norm": norm}) for norm in ("min-max", "max", "sum", "z-score", "rank", "borda", "none")],
)
def test_a_list_with_neither_scores_nor_ranks_prefers_nothing(method, parameters):
    flat = {"q": dict.fromkeys("azm", 1.0)}
    assert len(set(fuse([flat], method, **parameters)["q"].values())) == 1
    assert list(fuse([flat, flat, SCORED], method, **parameters)["q"]) == list(
        "amz" if method == "median-rank" else "mza"
    )


def test_such_results_share_the_points_of_their_places():
    assert fuse([{"a": 0, "b": 0}], k=0) == {"a": (1 + 1 / 2) / 2, "b": (1 + 1 / 2) / 2}
    assert fuse([{"x": 7, "y": 7, "z": 7}, {"a": 2, "b": 1}], "combsum") == {
        "a": 1,
        "x": 0.5,
        "y": 0.5,
        "z": 0.5,
        "b": 0,
    }


@pytest.mark.parametrize(("method", "scores"), [("rrf", [1 / 61, 1 / 62, 1 / 63]), ("combsum", [1, 0.5, 0])])
def test_a_list_of_equal_scores_keeps_its_ranks(tmp_path, method, scores):
    (tmp_path / "zero").write_text("q Q0 m 1 0 x\nq Q0 z 2 0 x\nq Q0 a 3 0 x\n")
    assert list(fuse([tmp_path / "zero"], method)["q"].items()) == list(zip("mza", scores, strict=True))
