"""The `http` engine."""

import asyncio
import re
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import register
from metasearch_agents.engines.agent import EngineAgent
from metasearch_agents.messages.lists import NO_DOC, Batch, Reply, Status
from metasearch_sim.live.remote.catalogue import Catalogue
from metasearch_sim.live.remote.endpoint import Endpoint
from metasearch_sim.live.remote.recording import Recording, record
from metasearch_sim.live.remote.replies import Hit, Outcome
from metasearch_sim.study.servers import refusal

if TYPE_CHECKING:
    from metasearch_sim.live.remote.client import Client

_WITHHELD = re.compile(r"\[withheld (-1|[0-9]+)\]")
_ENOUGH_TO_JUDGE = 100
"""Results, none of them in the world, after which a run stops without waiting for its last step."""


class _Matched(NamedTuple):
    """An outcome, with only the results that are documents of the world. A `lasting` one serves later steps too."""

    docs: Ints
    scores: Floats
    status: Status
    elapsed: float
    lasting: bool


@register("engine", "http")
class HttpEngine(EngineAgent):
    """A real search server that answers in JSON. It is contacted only with `--live`.

    Results are matched to the world's documents by id or by normalised URL. Those that match nothing are
    counted and dropped, and the rest keep their order. A reused reply keeps the latency that it came with.
    """

    Params = Endpoint  # type: ignore[assignment]

    def setup(self) -> None:
        access = self.model.access
        self._source: Client | Recording
        if access.recording:
            self._source = Recording(access.recording, access.labels, self.name, self.params)
        elif access.network:
            self._source = access.network.client(self.name, self.params)
        else:
            raise refusal([self.model.config])
        self._held: dict[int, _Matched] = {}
        self._held_for = (0, 0)
        self._asking = asyncio.Lock()  # its clones ask at the same time, and must wait for its replies
        self._returned = self._matched = 0
        self._example: Hit | None = None

    def time_limit(self, batch: Batch) -> None:
        """Set none: each request keeps its own deadline, and waiting for its turn does not count."""

    async def close(self) -> None:
        if not isinstance(self._source, Recording):
            await self._source.close()

    async def respond(self, batch: Batch) -> Reply:
        if self._held_for != (batch.step, batch.depth):
            same_depth = self._held_for[1] == batch.depth
            self._held = {query: each for query, each in self._held.items() if each.lasting and same_depth}
            self._held_for = batch.step, batch.depth
        queries = batch.queries.tolist()
        async with self._asking:
            if new := [query for query in queries if query not in self._held]:
                await self._ask(replace(batch, queries=np.array(new, np.int32)))
        self._check_matches(batch.step)
        reply = Reply.blank(batch)
        for row, query in enumerate(queries):
            docs, scores, reply.status[row], reply.elapsed[row], _ = self._held[query]
            exists = self.world.published[docs]
            size = np.count_nonzero(exists)
            reply.docs[row, :size], reply.scores[row, :size] = docs[exists], scores[exists]
        return reply

    @property
    def ascending(self) -> bool:
        """Whether the server's own scores are known to rise down its lists."""
        return self._source.ascending if isinstance(self._source, Recording) else self._source.reader.trend > 0

    async def ask_texts(self, texts: list[str]) -> list[tuple[Outcome, list[str]]]:
        """Return the outcome of each of any texts, recorded as step 0, and its results' names. Failures get two tries.

        A name is the world's id for the result, or else its own id or URL; or "" if that may not be written.
        """
        settings, ids = self.model.config.broker, self.world.documents.ids
        batch = Batch(0, np.arange(len(texts), dtype=np.int32), texts, settings.depth, settings.deadline)
        outcomes = await self._outcomes(batch)
        again = [row for row, outcome in enumerate(outcomes) if not outcome.good]
        if len(again) < len(texts):
            for row, outcome in zip(again, await self._outcomes(replace(batch, queries=np.array(again))), strict=True):
                outcomes[row] = outcome if outcome.good else outcomes[row]

        def name(hit: Hit, doc: int) -> str:
            own = (hit.id or hit.url).strip()
            return ids[doc] if doc != NO_DOC else "" if _WITHHELD.fullmatch(own) or min(own, default="") < " " else own

        return [(each, list(map(name, each.hits, docs.tolist()))) for each, docs in self._recorded(batch, outcomes)]

    async def _ask(self, batch: Batch) -> None:
        recorded = self._recorded(batch, await self._outcomes(batch))
        for query, (outcome, docs) in zip(batch.queries.tolist(), recorded, strict=True):
            scores, known = np.array([hit.score for hit in outcome.hits]), docs != NO_DOC
            lasting = outcome.good and self.params.reuse
            self._held[query] = _Matched(docs[known], scores[known], outcome.status, outcome.elapsed, lasting)
            self._returned += len(docs)
            self._matched += int(known.sum())
            self._example = self._example or next(iter(outcome.hits), None)

    async def _outcomes(self, batch: Batch) -> list[Outcome]:
        if isinstance(self._source, Recording):
            return self._source.answer(batch)
        give_up = all(broker.settings.suspension.enabled for broker in self.model.brokers.values())
        return await self._source.ask_all(batch.texts, batch.depth, batch.deadline, give_up)

    def _recorded(self, batch: Batch, outcomes: list[Outcome]) -> list[tuple[Outcome, Ints]]:
        """Record some outcomes. Return each as it was recorded, with the document that each of its results is."""
        docs = [np.array([self._find(hit) for hit in each.hits], np.int32) for each in outcomes]
        recorded = [
            replace(each, hits=list(map(self._without_key, each.hits, own.tolist())))
            for each, own in zip(outcomes, docs, strict=True)
        ]
        record(self.model.log, self.name, batch, recorded, [int((own == NO_DOC).sum()) for own in docs])
        return list(zip(recorded, docs, strict=True))

    def _find(self, hit: Hit) -> int:
        """Return the document that a result is, or `NO_DOC`."""
        if isinstance(self._source, Recording) and (withheld := _WITHHELD.fullmatch(hit.id)):
            return int(withheld[1]) if int(withheld[1]) < len(self.world.published) else NO_DOC
        return Catalogue.of(self.model).find(hit, self.params.document_url)

    def _without_key(self, hit: Hit, doc: int) -> Hit:
        """Return a hit as it may be recorded or quoted: only its document's number, if it holds the key."""
        if isinstance(self._source, Recording) or not any(map(self._source.holds_key, (hit.id, hit.url))):
            return hit
        return Hit(f"[withheld {doc}]", "", hit.score)

    def _check_matches(self, step: int) -> None:
        time_to_judge = self._returned >= _ENOUGH_TO_JUDGE or step >= self.model.config.steps
        if self._example and time_to_judge and not self._matched:
            own = Catalogue.of(self.model).show(0)
            url = self.params.document_url.replace("{id}", own.id) if self.params.document_url else own.url
            raise InputError(
                f"engine {self.name}: none of its {self._returned:,} results matches a document. "
                f"It returned id {self._example.id[:200]!r} and URL {self._example.url[:200]!r}, "
                f"where the world has the likes of id {own.id!r} and URL {url!r}. Check that the server "
                "holds this world's documents, and set paths.id, or paths.url and document_url."
            )
