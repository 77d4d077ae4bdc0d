"""Getting a study's embedding models and vectors ready, before any run needs them."""

from collections.abc import Iterator
from dataclasses import replace

from metasearch_agents.core.draws import Draws
from metasearch_agents.core.registry import Spec, create
from metasearch_sim.broker.embeddings.encoder import Encoder
from metasearch_sim.broker.embeddings.settings import Embedding
from metasearch_sim.model.dense_engine import DenseEngine
from metasearch_sim.model.events.set_broker import SetBroker
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.model.vector_cache import embed
from metasearch_sim.study.study import Study


def with_models(study: Study, download: bool) -> Study:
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
    yield from (*scenario.engines.values(), *scenario.broker.personalise.values())
    for event in scenario.events.values():
        if isinstance(event, SetBroker.Params) and event.enabled:
            for broker in event.brokers(scenario):
                yield from broker.personalise.values()


def _embeds_queries(spec: Embedding) -> bool:
    return isinstance(spec, DenseEngine.Params) and not spec.query_vectors
