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
    assert 0 < results.verdicts["predicted_low"].item() < results.verdicts["mean_low"].item()
    assert results.robust["assumption"].to_list() == ["as written", *["all together"] * 5]


def test_the_primary_test_and_each_world_are_what_run_gives(folder):
    results = sim.load(folder)
    assert results.contrasts.equals(sim.run(SMALL).contrasts)
    columns = "difference", "low", "high"
    world = results.manifest["scenario"]["ideal | world 2"]
    alone = sim.run(SMALL, {"world.focus": float(results.worlds["value"][1]), "seed": world["seed"]})
    assert results.robust.filter(value="2")[columns].equals(alone.contrasts[columns])


def test_the_specification_curve_has_every_world_in_order(folder):
    assert "Over 5 plausible worlds" in (folder / "report.html").read_text(encoding="utf-8")
    points = sorted(
        point for trace in sim.figure(folder, "specification").data for point in zip(trace.x, trace.y, strict=True)
    )
    assert [y for _, y in points] == pytest.approx(sorted(sim.load(folder).robust["difference"]), rel=1e-3)


@pytest.mark.slow
def test_the_command_finds_that_weighting_loses_when_users_read_the_whole_page(cli, tmp_path):
    settings = "sweep={}", "steps=11", "replicates=2", "users.*.habits=textbook", "assumptions.*=false"
    settings += 'assumptions.users.*.clicks=["position", "perfect"]', "assumptions.world.focus=[1, 4]"
    options = "--contrast", "from-the-log", "--worlds", "8", "--set", "analysis.contrasts.online.enabled=false"
    done = cli("robust", "position-bias", "--out", "out", *options, *(f"--set={each}" for each in settings))
    assert "It depends most on the users' click model" in done.stdout
    perfect, position = sim.load(tmp_path / "out").splits.filter(assumption="users.*.clicks").to_dicts()
    assert perfect["mean_high"] < 0 < position["mean_low"]


@pytest.mark.realdata
def test_a_folder_of_an_earlier_release_keeps_its_verdict_and_both_figures(data):
    folder = data.parent / "released/0.2.0/robust"
    assert sim.load(folder).verdicts["verdict"].item() == "appears"
    assert sum(len(trace.x) for trace in sim.figure(folder, "specification").data) == 8
    assert "users.*.clicks = dbn" in sim.figure(folder, "assumptions").data[0].hovertext
