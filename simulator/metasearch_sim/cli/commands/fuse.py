"""`metasearch-sim fuse`."""

import gc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

from metasearch_sim.cli.options import Plugins
from metasearch_sim.cli.run_options import ColumnNames, Format, Orders, Style, parse_columns, parse_orders


def command(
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
    clicks: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A click log, for merges that learn. May be repeated.")
    ] = None,
    topics: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The queries' ids and texts, for a log that has only texts.")
    ] = None,
    column: ColumnNames = None,
    window: Annotated[int | None, typer.Option(min=1, metavar="N", help="Use only the top N of each run.")] = None,
    depth: Annotated[int | None, typer.Option(min=1, metavar="N", help="Keep N merged results a query.")] = None,
    order: Orders = None,
    style: Format = Style.text,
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
    reading = ThreadPoolExecutor(1).submit(read_runs, runs, parse_orders(order))

    from metasearch_agents.core.errors import InputError
    from metasearch_sim import plugins as loader
    from metasearch_sim.batch.api import keep_inputs
    from metasearch_sim.batch.merging import find_merges, learns, load_kernels, merge_runs
    from metasearch_sim.formats.clicks import NOT_TRUTH, read_clicks
    from metasearch_sim.formats.judgements import read_qrels
    from metasearch_sim.formats.run_writer import refuse_to_replace, write_run
    from metasearch_sim.formats.runs import mismatches

    methods = list(dict.fromkeys(name.strip() for names in method or ["rrf"] for name in names.split(",")))
    if out is None and qrels is None:
        raise InputError("give --out FILE to write the merged run, --qrels FILE to score it, or both.")
    if out is not None and len(methods) > 1:
        raise InputError("--out holds one merge. Name one method, or leave out --out to compare several.")
    if measure and qrels is None:
        raise InputError("--measure needs judgements. Give --qrels FILE.")
    if out is not None:
        keep_inputs(out, [*runs, qrels, *(clicks or ()), topics, *methods, *(plugins or ())])
        if not force:
            refuse_to_replace(out)
    loader.load(plugins or (), ())
    specs = find_merges(methods, settings or ())
    if qrels is not None:
        from metasearch_sim.batch.scoring import Judge

        judge = Judge(read_qrels(qrels), measure or (), depth)
    load_kernels()
    inputs = {name: run.top(window) for name, run in zip(run_names(runs), reading.result(), strict=True)}
    notes = mismatches(inputs, judge.qrels) if qrels is not None else []
    notes += [
        f"{spec.kind} has had nothing to learn from. Give --clicks." for spec in specs if not clicks and learns(spec)
    ]
    merged = merge_runs(inputs, specs, depth, read_clicks(clicks, topics, parse_columns(column)) if clicks else None)
    if qrels is not None:
        typer.echo(judge.table(inputs, dict(zip(methods, merged, strict=True)), style))
    elif clicks:
        notes.append(f"Nothing is scored without --qrels: {NOT_TRUTH}.")
    if out is not None:
        write_run(merged[0], out, specs[0].kind)
        notes.append(f"The merged run is in {out}")
    typer.echo("\n".join(notes), nl=bool(notes))
