import pytest

import metasearch_sim as sim

SMALL = {
    "steps": 2,
    "replicates": 3,
    "world": {"documents": 400, "queries": 40},
    "users": {"everyone": {"count": 60, "habits": "textbook"}},
    "engines": {"web": {"count": 3}},
    "arms": {"random": {"broker.merge": "random"}, "ideal": {"broker.merge": "ideal"}},
    "assumptions": {"*": False, "world.focus": {"low": 1, "high": 4}},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("robust")
    sim.robust(SMALL, worlds=5, out=out, workers=1)
    return out


def test_the_ideal_ranking_beats_the_random_one_in_every_world(folder):
    results = sim.load(folder)
    assert results.verdicts.select("verdict", "share", "matters_most").rows() == [("holds", 1, "world.focus")]
    assert results.robust["assumption"].to_list() == ["as written", *["world.focus"] * 2, *["all together"] * 5]


def test_the_primary_test_and_each_world_are_what_run_gives(folder):
    results = sim.load(folder)
    assert results.contrasts.equals(sim.run(SMALL).contrasts)
    columns = "difference", "low", "high"
    focused = results.robust.filter(assumption="world.focus", value="4")
    assert focused[columns].equals(sim.run(SMALL, {"world.focus": 4}).contrasts[columns])


def test_the_specification_curve_has_every_world_in_order(folder):
    assert "The conclusion holds" in (folder / "report.html").read_text(encoding="utf-8")
    points = sorted(
        point for trace in sim.figure(folder, "specification").data for point in zip(trace.x, trace.y, strict=True)
    )
    assert [y for _, y in points] == pytest.approx(sorted(sim.load(folder).robust["difference"]), rel=1e-3)


@pytest.mark.slow
def test_the_command_finds_that_weighting_loses_when_users_read_the_whole_page(cli, tmp_path):
    settings = "sweep={}", "steps=11", "users.*.habits=textbook", "analysis.contrasts.online.enabled=false"
    done = cli("robust", "position-bias", "--out", "out", *(f"--set={each}" for each in settings))
    assert "from-the-log: The conclusion reverses." in done.stdout
    assert sim.load(tmp_path / "out").robust.filter(value="perfect")["reversed"].item()


@pytest.mark.slow
def test_perfect_clicks_reverse_the_feedback_loop():
    changes = {"users.*.habits": "textbook", "assumptions": {"world": False, "engines": False}}
    results = sim.robust("feedback-loop", changes, contrast="moved", worlds=5)
    assert results.verdicts["verdict"].item() == "reverses"
    assert results.robust.filter(value="perfect")["reversed"].item()
