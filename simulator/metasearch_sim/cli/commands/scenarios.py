"""`new`, `check` and `list`, which help to write a scenario."""

from pathlib import Path
from typing import Annotated

import typer

from metasearch_agents.core.errors import unknown
from metasearch_sim.cli.options import Force, Plugins, ScenarioOptions


def new_command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The file to write; .toml is added if missing.")],
    like: Annotated[str, typer.Option("--from", metavar="SCENARIO", help="The scenario to copy.")] = "quickstart",
    force: Force = False,
) -> None:
    """Write a scenario file to edit, starting from a bundled one."""
    import shlex

    from metasearch_sim.formats.files import read_bytes, written_whole
    from metasearch_sim.formats.overwriting import check_output
    from metasearch_sim.study import bundled

    path = Path(name if name.lower().endswith(".toml") else f"{name}.toml")
    check_output(path, force=force)
    with written_whole(path) as draft:
        draft.write_bytes(read_bytes(bundled.locate(like)))
    typer.echo(f"Wrote {path}. Edit it, and then: metasearch-sim run {shlex.quote(str(path))}")


def check_command(chosen: ScenarioOptions) -> None:
    """Check a scenario and its files, and estimate its time and memory. It writes no results, and asks no engine."""
    from metasearch_sim.cli.experiment import progress_bar
    from metasearch_sim.model.scenario.schema import numbered
    from metasearch_sim.study.estimate import refuse_if_too_big
    from metasearch_sim.study.execution.check import description, seconds_per_run
    from metasearch_sim.study.servers import contacts

    study = chosen.study()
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
        time = f"roughly {_duration(sum(times) / len(times) * len(study.runs))} on one worker, after start-up."

    typer.echo(f"{chosen.scenario} is valid.")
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


def list_command(
    kind: Annotated[
        str | None, typer.Argument(metavar="[KIND]", help="Such as scenarios or merges, to see them in full.")
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the whole reference page.")] = False,
    plugins: Plugins = None,
) -> None:
    """List the bundled scenarios, and everything that a scenario can name."""
    import shutil
    import textwrap

    from metasearch_agents.core.registry import REGISTRY, summary
    from metasearch_sim.broker.plugins import load
    from metasearch_sim.study import bundled, reference

    def say(text: str, indent: int = 0, hang: int = 4) -> None:
        width = shutil.get_terminal_size((100, 0)).columns
        margins = {"initial_indent": " " * indent, "subsequent_indent": " " * (indent + hang)}
        typer.echo(textwrap.fill(text, width, break_on_hyphens=False, **margins))  # type: ignore[arg-type]

    load(plugins or ())
    families = {f"{family.removesuffix('s')}s": family for family in REGISTRY}
    plural = f"{(kind or '').lower().removesuffix('s')}s"
    if markdown:
        typer.echo(reference.page(), nl=False)
    elif kind is None:
        say(f"{'scenarios':14}{', '.join(bundled.descriptions())}", hang=14)
        for name, family in families.items():
            say(f"{name:14}{', '.join(sorted(REGISTRY[family]))}", hang=14)
        say("For descriptions and parameters: metasearch-sim list merges")
    elif plural == "scenarios":
        for name, description in bundled.descriptions().items():
            say(f"{name}: {description}")
    elif plural in families:
        say(f"Name one in {reference.WHERE[families[plural]]}.")
        for name, cls in sorted(REGISTRY[families[plural]].items()):
            typer.echo()
            say(f"{name}: {summary(cls)}")
            for key in reference.keys(cls.Params):
                say(f"{key.name}{key.default and ' = '}{key.default}  # {key.description}".rstrip(" #"), indent=4)
            for column, words in reference.columns(cls):
                say(f"writes {column}: {words.title}. {words.meaning}", indent=4)
    else:
        raise unknown("kind", kind, ["scenarios", *families])
