"""`metasearch-sim list`."""

from typing import Annotated

import typer

from metasearch_sim.cli.options import Plugins


def command(
    kind: Annotated[
        str | None, typer.Argument(metavar="[KIND]", help="Such as scenarios or merges, to see them in full.")
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the whole reference page.")] = False,
    plugins: Plugins = None,
) -> None:
    """List the bundled scenarios, and everything that a scenario can name."""
    import shutil
    import textwrap

    from metasearch_agents.core.errors import unknown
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
