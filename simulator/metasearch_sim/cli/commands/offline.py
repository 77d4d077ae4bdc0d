"""`fuse`, `tune` and `fit`, which work on users' own runs and click logs."""

import gc
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from metasearch_agents.core.errors import InputError
from metasearch_sim.cli.options import Plugins

Orders = Annotated[
    list[str] | None,
    typer.Option("--order", metavar="RUN=ascending", help="For a run whose least score is its best. May be repeated."),
]
ColumnNames = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="ROLE=NAME", help="Name a column of the log, as in doc=sku. May be repeated."),
]
Clicks = Annotated[
    list[Path] | None, typer.Option(metavar="LOG", help="A click log for the merge to learn from. May be repeated.")
]
Topics = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The queries' ids and texts, for a log that has only texts.")
]
Format = Annotated[Literal["text", "markdown", "latex"], typer.Option("--format", help="How to print the scores.")]
Window = Annotated[int | None, typer.Option(min=1, metavar="N", help="Use only the top N of each run.")]
Depth = Annotated[int | None, typer.Option(min=1, metavar="N", help="Keep N merged results a query.")]


def _orders(orders: list[str] | None) -> dict[str, Any]:
    """Return what `--order` says of each run."""
    if any("=" not in each for each in orders or ()):
        raise InputError("--order takes a run's name and its order, as in dense=ascending.")
    return dict(each.rsplit("=", 1) for each in orders or ())


def _columns(columns: list[str] | None) -> dict[str, str]:
    """Return the name that `--column` gives for each role."""
    if any("=" not in each for each in columns or ()):
        raise InputError("--column takes a role and the name of its column, as in doc=sku.")
    return dict(each.split("=", 1) for each in columns or ())


def fuse_command(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Runs: TREC, MS MARCO, ranx JSON or tables.")],
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="The merge; rrf if left out. With --qrels, several: rrf,combsum."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the merged run here.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace --out even if it is not a run of ours.")] = False,
    qrels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Judgements, to score the inputs and the merges.")
    ] = None,
    measure: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="In place of nDCG@10, AP and P@10. May be repeated.")
    ] = None,
    clicks: Clicks = None,
    topics: Topics = None,
    column: ColumnNames = None,
    window: Window = None,
    depth: Depth = None,
    order: Orders = None,
    style: Format = "text",
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A parameter, such as k=20 or weights.RUN=2. May be repeated."),
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Merge runs into one, and score them side by side."""
    # Looking for garbage among freshly imported modules would take a quarter of a small job's time.
    gc.set_threshold(500_000)

    from metasearch_sim.formats.trec import read_runs, run_names

    # The other libraries take a third of a second to load, in which the files can be read.
    orders = _orders(order)
    reading = ThreadPoolExecutor(1).submit(read_runs, runs, orders)

    from metasearch_sim.broker import plugins as loader
    from metasearch_sim.formats.clicks import NOT_TRUTH, read_clicks
    from metasearch_sim.formats.judgements import read_qrels
    from metasearch_sim.formats.overwriting import check_output
    from metasearch_sim.formats.run_writer import is_our_run, write_run
    from metasearch_sim.offline.batch.api import check_log_options
    from metasearch_sim.offline.batch.merging import find_merges, learns, load_kernels, merge_runs, method_names
    from metasearch_sim.offline.batch.tuned_on import TunedOn

    methods = method_names(method or "rrf")
    if out is None and qrels is None:
        raise InputError("give --out FILE to write the merged run, --qrels FILE to score it, or both.")
    if out is not None and len(methods) > 1:
        raise InputError("--out holds one merge. Name one method, or leave out --out to compare several.")
    if measure and qrels is None:
        raise InputError("--measure needs judgements. Give --qrels FILE.")
    check_log_options(clicks or None, topics, column)
    if out is not None:
        check_output(out, is_our_run, inputs=[runs, qrels, clicks, topics, methods, plugins], force=force)
    loader.load(plugins or (), ())
    specs = find_merges(methods, settings or ())
    if qrels is not None:
        from metasearch_sim.offline.batch.scoring import Judge, checked

        judge = Judge(judged := read_qrels(qrels), measure or (), depth)
    load_kernels()
    tuned_on = TunedOn(specs)
    read = read_runs(runs, orders, tuned_on.ascending) if tuned_on.ascending else reading.result()
    inputs = dict(zip(run_names(runs), read, strict=True))
    for name, run in inputs.items():
        tuned_on.check(name, run.given, run.scores)
    inputs, notes = (inputs, []) if qrels is None else checked(inputs, judged, orders)
    inputs = {name: run.top(window) for name, run in inputs.items()}
    notes += [
        f"{spec.kind} has had nothing to learn from. Give --clicks." for spec in specs if not clicks and learns(spec)
    ]
    merged = merge_runs(inputs, specs, depth, read_clicks(clicks, topics, _columns(column)) if clicks else None)
    if qrels is not None:
        seen = {name: TunedOn([spec]).queries(inputs, judged) for name, spec in zip(methods, specs, strict=True)}
        typer.echo(judge.compare(inputs, dict(zip(methods, merged, strict=True)), tuned_on=seen).render(style))
    elif clicks:
        notes.append(f"Nothing is scored without --qrels: {NOT_TRUTH}.")
    if out is not None:
        write_run(merged[0], out, specs[0].kind)
        notes.append(f"The merged run is in {out}")
    typer.echo("\n".join(notes), nl=bool(notes))


def tune_command(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Runs, in any form that fuse reads.")],
    qrels: Annotated[Path | None, typer.Option(metavar="FILE", help="Judgements to fit the merge to.")] = None,
    clicks: Clicks = None,
    topics: Topics = None,
    column: ColumnNames = None,
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="The merge; linear if left out. Several to choose among: rrf,combsum."),
    ] = None,
    measure: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="In place of nDCG@10. May be repeated, and the first is maximised."),
    ] = None,
    folds: Annotated[str, typer.Option(metavar="N|FILE", help="How many folds to cross-validate, or your own.")] = "5",
    seed: Annotated[int, typer.Option(metavar="N", help="Deal the queries into other folds.")] = 0,
    window: Window = None,
    depth: Depth = None,
    order: Orders = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the merge here: .json, or .py.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the cross-validated run here.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that metasearch-sim did not write.")] = False,
    server: Annotated[
        str | None, typer.Option("--for", metavar="opensearch|python", help="Print a search pipeline, or a function.")
    ] = None,
    style: Format = "text",
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Keep a parameter at k=20, or try only 'k=[10,60]'."),
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Fit a merge to judgements or clicks, and test it on held-out queries."""
    from metasearch_sim.offline.batch.merging import parse_parameters
    from metasearch_sim.offline.tuning.api import tune

    tuned = tune(
        runs,
        qrels,
        clicks=clicks or None,
        topics=topics,
        columns=_columns(column),
        method=method,
        measure=measure or "nDCG@10",
        folds=int(folds) if folds.removeprefix("-").isdecimal() else folds,
        seed=seed,
        window=window,
        depth=depth,
        order=_orders(order),
        save=save,
        out=out,
        force=force,
        for_=server,
        plugins=plugins or (),
        parameters=parse_parameters(settings or ()),
    )
    lines = ["", tuned.summary()]
    lines += [f"The {what} is in {path}" for what, path in (("merge", save), ("held-out run", out)) if path]
    if tuned.pipeline is not None:
        lines += ["", f"Give the hybrid query its clauses in this order: {', '.join(tuned.engines)}."]
        lines += [f"Set its pagination_depth to {window}."] * bool(window)
        lines += ["Weights for rrf need OpenSearch 3.1 or later."] * (tuned.merge["technique"] == "rrf")
        lines += ["PUT /_search/pipeline/tuned", json.dumps(tuned.pipeline, indent=2)]
    # A function, or else a table for a paper, stands alone on standard output, so that it can be sent to a file.
    printed = server == "python" and not (save and save.suffix.lower() == ".py")
    typer.echo(tuned.table(style), err=printed)
    typer.echo("\n".join(lines), err=printed or style != "text")
    if printed:
        typer.echo(tuned.python(), nl=False)


def fit_command(
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help="The files of one click log.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the habits here, and a page of figures beside them.")
    ] = None,
    test: Annotated[
        list[Path] | None,
        typer.Option(metavar="LOG", help="Score on this log, not on a held-out quarter. May be repeated."),
    ] = None,
    qrels: Annotated[Path | None, typer.Option(metavar="FILE", help="Judgements of the log's results.")] = None,
    topics: Topics = None,
    column: ColumnNames = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="pbm, ubm, dcm, sdbn or dbn; left out, the scores decide.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that is not as fit left it.")] = False,
) -> None:
    """Fit users' habits to a click log, or to any log of users, times and categories."""
    from metasearch_sim.offline.fitting.api import fit

    columns = _columns(column)
    typer.echo(fit(logs, out, test=test or None, qrels=qrels, topics=topics, columns=columns, model=model, force=force))
    if out is None:
        typer.echo("\nGive --out habits.toml to keep these habits.")
    else:
        from metasearch_sim.offline.fitting.page import beside

        typer.echo(f"\nThe habits are in {out}. Give a cohort: habits = '{out}'")
        typer.echo(f"Every number, and real against simulated behaviour: {beside(out)}")
