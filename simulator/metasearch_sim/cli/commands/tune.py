"""`metasearch-sim tune`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from metasearch_sim.cli.options import Plugins
from metasearch_sim.cli.run_options import ColumnNames, Format, Orders, Style, parse_columns, parse_orders


def command(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Runs, in any form that fuse reads.")],
    qrels: Annotated[Path | None, typer.Option(metavar="FILE", help="Judgements to fit the merge to.")] = None,
    clicks: Annotated[
        list[Path] | None, typer.Option(metavar="LOG", help="A click log, in place of judgements. May be repeated.")
    ] = None,
    topics: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Queries' ids and text, if the log has only the text.")
    ] = None,
    column: ColumnNames = None,
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="The merge; linear if left out. Several to choose among: rrf,combsum."),
    ] = None,
    measure: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="In place of nDCG@10. May be repeated, and the first is maximised."),
    ] = None,
    folds: Annotated[int, typer.Option(min=2, metavar="N", help="Parts of the cross-validation.")] = 5,
    seed: Annotated[int, typer.Option(metavar="N", help="Deal the queries into other folds.")] = 0,
    window: Annotated[int | None, typer.Option(min=1, metavar="N", help="Use only the top N of each run.")] = None,
    depth: Annotated[int | None, typer.Option(min=1, metavar="N", help="Keep N merged results a query.")] = None,
    order: Orders = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the merge here, as JSON.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the cross-validated run here.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that metasearch-sim did not write.")] = False,
    server: Annotated[
        str | None, typer.Option("--for", metavar="opensearch", help="Fit and print a pipeline for hybrid search.")
    ] = None,
    style: Format = Style.text,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Keep a parameter at k=20, or try only 'k=[10,60]'."),
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Fit a merge to judgements or clicks, and test it on held-out queries."""
    from metasearch_sim.broker import plugins as loader
    from metasearch_sim.offline.batch.merging import parse_parameters
    from metasearch_sim.offline.tuning.api import tune

    loader.load(plugins or (), ())
    tuned = tune(
        runs,
        qrels,
        clicks=clicks or None,
        topics=topics,
        columns=parse_columns(column),
        method=method,
        measure=measure or "nDCG@10",
        folds=folds,
        seed=seed,
        window=window,
        depth=depth,
        order=parse_orders(order),
        save=save,
        out=out,
        force=force,
        for_=server,
        parameters=parse_parameters(settings or ()),
    )
    lines = ["", tuned.summary()]
    lines += [f"The {what} is in {path}" for what, path in (("merge", save), ("held-out run", out)) if path]
    if tuned.pipeline is not None:
        lines += ["", f"Give the hybrid query its clauses in this order: {', '.join(tuned.engines)}."]
        lines += [f"Set its pagination_depth to {window}."] * bool(window)
        lines += ["Weights for rrf need OpenSearch 3.1 or later."] * (tuned.merge["technique"] == "rrf")
        lines += ["PUT /_search/pipeline/tuned", json.dumps(tuned.pipeline, indent=2)]
    typer.echo(tuned.table(style))
    # A table for a paper stands alone on standard output, so that it can be sent to a file.
    typer.echo("\n".join(lines), err=style != Style.text)
