"""`metasearch-sim check`."""

import typer

from metasearch_sim.cli.options import Download, Plugins, ScenarioName, Seed, Settings


def command(
    scenario: ScenarioName,
    seed: Seed = None,
    settings: Settings = None,
    plugins: Plugins = None,
    download: Download = False,
) -> None:
    """Check a scenario and its files, and estimate its time and memory. It writes no results, and asks no engine."""
    from statistics import mean

    from metasearch_sim.cli.experiment import progress_bar
    from metasearch_sim.model.scenario.overrides import parse_settings
    from metasearch_sim.model.scenario.schema import numbered
    from metasearch_sim.study.api import prepare
    from metasearch_sim.study.estimate import refuse_if_too_big
    from metasearch_sim.study.execution.check import description, seconds_per_run
    from metasearch_sim.study.servers import contacts

    study = prepare(scenario, parse_settings(settings or ()), seed, plugins or (), download=download)
    refuse_if_too_big(study.memory)
    if hosts := contacts(study.scenarios):
        time = f"depends on the servers. With --live it would contact {', '.join(hosts)}."
    else:
        # The ends of a sweep are timed, and stand for the points between them.
        columns = study.analysis.columns(study.arms)
        ends = study.points[:: max(len(study.points) - 1, 1)]
        trials = [(each, columns[arm]) for point in ends for arm, each in point.arms.items()]
        with progress_bar() as bar:
            seconds_per_run(*trials[0])  # this one pays for loading the kernels and the files
            times = [seconds_per_run(*each) for each in bar.track(trials, description="Timing")]
        time = f"roughly {_duration(mean(times) * len(study.runs))} on one worker, after start-up."

    typer.echo(f"{scenario} is valid.")
    for name, arm in study.arms.items():
        users = sum(cohort.count for cohort in arm.users.values())
        engines, experts = (len(list(numbered(tables))) for tables in (arm.engines, arm.experts))
        typer.echo(f"  {name}: steps {arm.steps:,}, users {users:,}, engines {engines}, experts {experts}")
    typer.echo("\n".join(description(next(iter(study.arms.values())))))
    typer.echo(f"Runs: {len(study.runs):,}\nTime: {time}\nMemory: roughly {study.memory / 1e9:.1f} GB per worker.")


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
