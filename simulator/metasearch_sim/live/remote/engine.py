"""The `http` engine."""

import asyncio
import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import register
from metasearch_agents.engines.agent import EngineAgent
from metasearch_agents.messages.lists import NO_DOC, Batch, Reply
from metasearch_sim.live.remote.catalogue import Catalogue
from metasearch_sim.live.remote.endpoint import Endpoint
from metasearch_sim.live.remote.recording import Recording, record
from metasearch_sim.live.remote.replies import Hit, Outcome
from metasearch_sim.study.servers import refusal

if TYPE_CHECKING:
    from metasearch_sim.live.remote.client import Client

WITHHELD = re.compile(r"\[withheld (-1|[0-9]+)\]")
"""The id that stands for a result which held the key. The number is its document's."""

_NEVER, _ALWAYS = -1, -2
_ENOUGH_TO_JUDGE = 100
"""Results, none of them in the world, after which a run stops without waiting for its last step."""


@register("engine", "http")
class HttpEngine(EngineAgent):
    """A real search server that answers in JSON. It is contacted only with `--live`.

    Results are matched to the world's documents by id or by normalised URL. Those that match nothing are
    counted and dropped, and the rest keep their order. A reused reply keeps the latency that it came with.
    """

    Params = Endpoint  # type: ignore[assignment]

    def setup(self) -> None:
        access = self.model.access
        if access.recording:
            self.source: Client | Recording = Recording(access.recording, access.labels, self.name, self.params)
        elif access.network:
            self.source = access.network[self.name, self.params.model_dump_json()]
        else:
            raise refusal([self.model.config])
        self._asking = asyncio.Lock()  # its clones ask at the same time, and must wait for its replies
        self._returned = self._matched = 0
        self._example: Hit | None = None
        self._hold_nothing(depth=0)

    def _hold_nothing(self, depth: int) -> None:
        """Make room for a reply to each of the world's queries, and for the step on which that reply holds."""
        texts = self.world.queries.texts
        self._held = Reply.blank(Batch(0, np.arange(len(texts)), texts, depth, 0))
        self._holds_on = np.full(len(texts), _NEVER)

    def time_limit(self, batch: Batch) -> None:
        """Set none: each request keeps its own deadline, and waiting for its turn does not count."""

    async def close(self) -> None:
        if not isinstance(self.source, Recording):
            await self.source.close()

    async def respond(self, batch: Batch) -> Reply:
        async with self._asking:
            if self._held.docs.shape[1] != batch.depth:
                self._hold_nothing(batch.depth)
            if len(new := batch.queries[~np.isin(self._holds_on[batch.queries], (batch.step, _ALWAYS))]):
                await self._ask(replace(batch, queries=new))
        self._check_matches(batch.step)
        held, reply = self._held.take(batch.queries), Reply.blank(batch)
        kept = (held.docs != NO_DOC) & self.world.published[held.docs]
        top = np.arange(batch.depth) < kept.sum(axis=1, keepdims=True)
        reply.docs[top], reply.scores[top] = held.docs[kept], held.scores[kept]
        return replace(held, docs=reply.docs, scores=reply.scores)

    async def ask_texts(self, texts: list[str]) -> list[Outcome]:
        """Return the outcome of each of any texts, recorded as step 0. A failure gets a second try, unless all fail."""
        settings = self.model.config.broker
        batch = Batch(0, np.arange(len(texts)), texts, settings.depth, settings.deadline)
        outcomes = await self._outcomes(batch)
        again = [row for row, outcome in enumerate(outcomes) if not outcome.good]
        if len(again) < len(texts):
            for row, outcome in zip(again, await self._outcomes(replace(batch, queries=np.array(again))), strict=True):
                outcomes[row] = outcome if outcome.good else outcomes[row]
        record(self.model.log, self.name, batch, outcomes)
        return outcomes

    async def _ask(self, batch: Batch) -> None:
        """Get, record and hold the replies to some queries."""
        outcomes = await self._outcomes(batch)
        record(self.model.log, self.name, batch, outcomes)
        held = self._held
        for query, outcome in zip(batch.queries, outcomes, strict=True):
            known = [hit for hit in outcome.hits if hit.doc != NO_DOC]
            held.status[query], held.elapsed[query], held.docs[query] = outcome.status, outcome.elapsed, NO_DOC
            held.docs[query, : len(known)] = [hit.doc for hit in known]
            held.scores[query, : len(known)] = [hit.score for hit in known]
            self._holds_on[query] = _ALWAYS if outcome.good and self.params.reuse else batch.step
            self._returned, self._matched = self._returned + len(outcome.hits), self._matched + len(known)
            self._example = self._example or next(iter(outcome.hits), None)

    async def _outcomes(self, batch: Batch) -> list[Outcome]:
        """Return what the server or the recording answers, with each hit matched to the world."""
        if isinstance(self.source, Recording):
            outcomes = self.source.answer(batch)
        else:
            give_up = all(broker.settings.suspension.enabled for broker in self.model.brokers.values())
            outcomes = await self.source.ask_all(batch.texts, batch.depth, batch.deadline, give_up)
        return [replace(each, hits=list(map(self._with_doc, each.hits))) for each in outcomes]

    def _with_doc(self, hit: Hit) -> Hit:
        """Return a hit with its document, as it may be recorded or quoted: only that number, if it holds the key."""
        doc = Catalogue.of(self.model).find(hit, self.params.document_url)
        if not isinstance(self.source, Recording):
            if any(map(self.source.holds_key, (hit.id, hit.url))):
                hit = Hit(f"[withheld {doc}]", "", hit.score)
        elif withheld := WITHHELD.fullmatch(hit.id):
            doc = int(withheld[1]) if int(withheld[1]) < len(self.world.published) else NO_DOC
        return hit._replace(doc=doc)

    def _check_matches(self, step: int) -> None:
        time_to_judge = self._returned >= _ENOUGH_TO_JUDGE or step >= self.model.config.steps
        if self._example and time_to_judge and not self._matched:
            own = Catalogue.of(self.model).completed(0)
            url = self.params.document_url.replace("{id}", own.id) if self.params.document_url else own.url
            raise InputError(
                f"engine {self.name}: none of its {self._returned:,} results matches a document. "
                f"It returned id {self._example.id[:200]!r} and URL {self._example.url[:200]!r}, "
                f"where the world has the likes of id {own.id!r} and URL {url!r}. Check that the server "
                "holds this world's documents, and set paths.id, or paths.url and document_url."
            )
