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
    orders = parse_orders(order)
    reading = ThreadPoolExecutor(1).submit(read_runs, runs, orders)

    from metasearch_agents.core.errors import InputError
    from metasearch_sim.broker import plugins as loader
    from metasearch_sim.formats.clicks import NOT_TRUTH, read_clicks
    from metasearch_sim.formats.judgements import read_qrels
    from metasearch_sim.formats.overwriting import check_output
    from metasearch_sim.formats.run_writer import is_our_run, write_run
    from metasearch_sim.offline.batch.merging import find_merges, learns, load_kernels, merge_runs, method_names
    from metasearch_sim.offline.batch.tuned_on import TunedOn

    methods = method_names(method or "rrf")
    if out is None and qrels is None:
        raise InputError("give --out FILE to write the merged run, --qrels FILE to score it, or both.")
    if out is not None and len(methods) > 1:
        raise InputError("--out holds one merge. Name one method, or leave out --out to compare several.")
    if measure and qrels is None:
        raise InputError("--measure needs judgements. Give --qrels FILE.")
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
    merged = merge_runs(inputs, specs, depth, read_clicks(clicks, topics, parse_columns(column)) if clicks else None)
    if qrels is not None:
        seen = {name: TunedOn([spec]).queries(inputs, judged) for name, spec in zip(methods, specs, strict=True)}
        typer.echo(judge.compare(inputs, dict(zip(methods, merged, strict=True)), tuned_on=seen).render(style))
    elif clicks:
        notes.append(f"Nothing is scored without --qrels: {NOT_TRUTH}.")
    if out is not None:
        write_run(merged[0], out, specs[0].kind)
        notes.append(f"The merged run is in {out}")
    typer.echo("\n".join(notes), nl=bool(notes))
