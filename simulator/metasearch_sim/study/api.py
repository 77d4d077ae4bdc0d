"""`run` and `build`, for Python programs and notebooks, and how a study is made ready for them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.registry import Spec, create
from metasearch_agents.users.cohort import Cohort
from metasearch_agents.users.habits import STEADY
from metasearch_sim.broker import plugins as plugin_loader
from metasearch_sim.broker.embeddings.encoder import Encoder
from metasearch_sim.broker.embeddings.settings import Embedding
from metasearch_sim.model.dense_engine import DenseEngine
from metasearch_sim.model.events.set_broker import SetBroker
from metasearch_sim.model.model import MetaSearchModel
from metasearch_sim.model.scenario.overrides import leaves
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.model.vector_cache import embed
from metasearch_sim.study.document import Origin, Source
from metasearch_sim.study.estimate import refuse_if_too_big
from metasearch_sim.study.execution.conduct import conduct
from metasearch_sim.study.execution.runner import Execution
from metasearch_sim.study.results.destination import Destination, Format
from metasearch_sim.study.results.folder import Results, load
from metasearch_sim.study.servers import grant
from metasearch_sim.study.study import Run, Study, read_study

_BEFORE_THE_KEY = {"habits": "textbook", **STEADY}
"""For each key that cohorts have gained: the value at which users behave as they did without it."""


def prepare(
    scenario: Source,
    overrides: Mapping[str, Any] | None = None,
    seed: int | None = None,
    plugins: Iterable[str | Path] = (),
    replay: str | Path | None = None,
    download: bool = False,
) -> Study:
    """Load the plug-ins, and return a checked scenario, with the defaults under which `replay` was recorded."""
    files = [Path(file) for file in plugins]
    plugin_loader.load(files)
    changes = {**(overrides or {}), **({} if seed is None else {"seed": seed})}
    study = read_study(scenario, changes, [file.resolve() for file in files])
    if replay is not None and study.origin and (former := _former_defaults(study.origin, Path(replay))):
        study = read_study(scenario, changes | former, study.plugins)
    return _with_models(study, download)


def _former_defaults(origin: Origin, recording: Path) -> dict[str, Any]:
    """Return the changes that make a scenario's users ask what they asked when it was recorded.

    They cover the keys that the recording's release lacked, and that the scenario does not give.
    """
    arms = load(recording).manifest["scenario"].values()
    known = {key for arm in arms for cohort in arm["users"].values() for key in cohort}
    given = [key for key, _ in leaves(origin.tables)]
    named = {part.rpartition(".")[2] for key in (*given, *origin.settings) for part in key}
    lacking = Cohort.model_fields.keys() - known - named
    return {f"users.*.{key}": value for key, value in _BEFORE_THE_KEY.items() if key in lacking}


def run(
    scenario: Source,
    overrides: Mapping[str, Any] | None = None,
    *,
    out: str | Path | None = None,
    force: bool = False,
    resume: bool = False,
    format: Format | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    live: bool = False,
    replay: str | Path | None = None,
    seed: int | None = None,
    plugins: Iterable[str | Path] = (),
    download: bool = False,
) -> Results:
    """Run every arm, replicate and sweep point of a scenario, as its `[design]` says, and return the tables.

    Args:
        scenario: A TOML file, a bundled name, or a dict shaped like a file.
        overrides: Values by dotted key, as for `--set`.
        out: A folder to keep the results in. Left out, they are only in memory.
        force: Replace the results in `out`.
        resume: Keep the finished runs in `out`, and do the rest.
        format: Of the tables in `out`: "parquet" or "csv".
        workers: How many local processes to use. Left out, other cores join in when the runs are small and many.
        scheduler: The address of a Dask scheduler, to use in their place.
        live: Allow http engines to contact their servers.
        replay: A results folder from which to answer them.
        seed: Use this in place of the scenario's.
        plugins: Python files that register more parts.
        download: Allow the embedding models that the scenario names to be downloaded.

    Raises:
        InputError: The scenario or an option is wrong.
        RunFailed: Some runs failed. Its `results` holds the others.
    """
    study = prepare(scenario, overrides, seed, plugins, replay, download)
    if out is None and resume:
        raise InputError("resume needs the folder to carry on in. Give it as out.")
    destination = None if out is None else Destination(Path(out).expanduser(), force, resume, format)
    return conduct(study, Execution(destination, workers, scheduler, live, replay))


def design_keys(kind: str | None, **options: Any) -> dict[str, Any]:
    """Return the overrides that choose a design. An option that is None leaves the scenario's own in force."""
    return {f"design.{key}": value for key, value in {"kind": kind, **options}.items() if value is not None}


def build(
    scenario: Source,
    overrides: Mapping[str, Any] | None = None,
    *,
    arm: str | None = None,
    replicate: int = 1,
    live: bool = False,
    replay: str | Path | None = None,
    seed: int | None = None,
    plugins: Iterable[str | Path] = (),
    download: bool = False,
) -> MetaSearchModel:
    """Return the Mesa model of one run, to step by hand.

    Without `arm`, it is the first: the baseline. In a sweep it is at the first point; to choose another,
    override the list, as in `{"sweep.users.*.drift": [0.05]}`.
    """
    study = prepare(scenario, overrides, seed, plugins, replay, download)
    arm = next(iter(study.arms)) if arm is None else arm
    if arm not in study.arms:
        raise unknown("arm", arm, study.arms)
    refuse_if_too_big(study.memory)
    chosen = Run(arm, replicate, study.arms[arm], study.points[0].values)
    access = grant([chosen.scenario], live, replay)
    return MetaSearchModel(chosen.scenario, replicate, access.for_run(chosen.labels))


def batch_model(
    scenario: Source, arm: str | None = None, replicate: int | None = None, rng: int | None = None, **keys: Any
) -> MetaSearchModel:
    """Return `build`'s model in the way that `mesa.batch_run` asks: its other parameters are dotted keys.

    Where `batch_run` has an `rng`, as in Mesa 3.5, each of its values serves as a seed.
    """
    if replicate is None and rng is None and "seed" not in keys:
        raise InputError("a scenario has a fixed seed, so iterations would be alike. Give 'replicate': range(1, 6).")
    return build(scenario, keys, arm=arm, replicate=1 if replicate is None else replicate, seed=rng)


def _with_models(study: Study, download: bool) -> Study:
    """Return the study with its models' files among its inputs, once all that they embed is in the cache.

    This is the only place where a model is downloaded, and only if the caller sets `download`.
    """
    uses = {
        (scenario.world.model_dump_json(), spec.source, _embeds_queries(spec)): (scenario.world, spec)
        for scenario in study.scenarios
        for spec in _engines_and_personalisers(scenario)
        if isinstance(spec, Embedding) and spec.enabled and spec.model
    }.values()
    encoders = [Encoder(spec, download) for _, spec in uses]
    for (source, spec), encoder in zip(uses, encoders, strict=True):
        world = create("world", source).build(Draws.root(0), 1)
        if not spec.vectors:
            embed(encoder, world.text.passages, "document")
        if _embeds_queries(spec):
            embed(encoder, world.queries.texts, "query")
    files = [file for encoder in encoders for file in encoder.files]
    return replace(study, inputs=sorted({*study.inputs, *files})) if files else study


def _engines_and_personalisers(scenario: Scenario) -> Iterator[Spec]:
    yield from scenario.engines.values()
    for broker in scenario.all_brokers.values():
        yield from broker.personalise.values()
    for event in scenario.events.values():
        if isinstance(event, SetBroker.Params) and event.enabled:
            for broker in event.settings(scenario):
                yield from broker.personalise.values()


def _embeds_queries(spec: Embedding) -> bool:
    return isinstance(spec, DenseEngine.Params) and not spec.query_vectors
