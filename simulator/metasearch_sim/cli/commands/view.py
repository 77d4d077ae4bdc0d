"""`metasearch-sim view`."""

from typing import Annotated

import typer

from metasearch_sim.cli.options import Download, Live, Plugins, ScenarioName, Seed, Settings


def command(
    scenario: ScenarioName,
    arm: Annotated[str | None, typer.Option(metavar="NAME", help="Left out: the last arm.")] = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8765,
    live: Live = False,
    download: Download = False,
    seed: Seed = None,
    settings: Settings = None,
    plugins: Plugins = None,
) -> None:
    """Watch a scenario run in the browser, a day at a time. Needs the viz extra."""
    from metasearch_sim.live.viewer import server as view_server

    view_server.configure()

    from metasearch_agents.core.errors import unknown
    from metasearch_sim.live.viewer.page import page
    from metasearch_sim.model.scenario.overrides import parse_settings
    from metasearch_sim.study.api import prepare
    from metasearch_sim.study.servers import grant

    study = prepare(scenario, parse_settings(settings or ()), seed, plugins or (), download=download)
    arm = list(study.arms)[-1] if arm is None else arm
    if arm not in study.arms:
        raise unknown("arm", arm, study.arms)
    view_server.serve(
        page(study.arms[arm], grant([study.arms[arm]], live), f"{study.name}: {arm}", study.analysis.measure),
        port,
        lambda address: typer.echo(f"Open {address} in a browser. Ctrl-C stops it."),
    )
