"""The world's documents as servers name them: by id, or by URL."""

from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote
from weakref import WeakKeyDictionary

from metasearch_agents.messages.lists import NO_DOC
from metasearch_sim.remote.replies import SNIPPET, Hit
from metasearch_sim.remote.urls import is_url, normalise

if TYPE_CHECKING:
    from metasearch_sim.simulation.model import MetaSearchModel

_MARK = "THE-ID-GOES-HERE"
_MOST_KEPT = 20_000
_CATALOGUES: "WeakKeyDictionary[MetaSearchModel, Catalogue]" = WeakKeyDictionary()


class Catalogue:
    """Turns results into documents' numbers, and back.

    Attributes:
        own_url: The URL that `serve` gives a document whose id is not one. A generated world's names its
            seed and replicate, as every such world uses the same ids for different documents.
    """

    def __init__(self, model: "MetaSearchModel") -> None:
        self._documents, self._categories = model.world.documents, model.world.taxonomy.names
        generated = model.config.world.kind == "generated"
        host = f"seed{model.config.seed}-replicate{model.replicate}" if generated else "documents"
        self.own_url = f"https://{host}.invalid/{{id}}"
        self._around_id: dict[str, list[str]] = {}
        self._shown: dict[int, Hit] = {}

    @classmethod
    def of(cls, model: "MetaSearchModel") -> "Catalogue":
        """Return the catalogue that a model's engines share."""
        if model not in _CATALOGUES:
            _CATALOGUES[model] = cls(model)
        return _CATALOGUES[model]

    def find(self, hit: Hit, document_url: str | None = None) -> int:
        """Return the document that a result is, or `NO_DOC`. Its id is tried first, and then its URL."""
        for name in (hit.id, hit.url):
            if name in self._by_id:
                return self._by_id[name]
        key = normalise(hit.url or hit.id)
        if key in self._by_url:
            return self._by_url[key]
        template = document_url or self.own_url
        if template not in self._around_id:
            self._around_id[template] = normalise(template.replace("{id}", _MARK)).split(_MARK)
        before, after = self._around_id[template]
        if key.startswith(before) and key.endswith(after):
            return self._by_id.get(unquote(key[len(before) : len(key) - len(after)]), NO_DOC)
        return NO_DOC

    def show(self, doc: int, given: Hit | None = None) -> Hit:
        """Return a document as a result to show: a server's `given` hit, with its gaps filled from the world."""
        if given:
            return self._completed(doc, given)
        if doc not in self._shown:
            if len(self._shown) == _MOST_KEPT:
                self._shown.clear()
            self._shown[doc] = self._completed(doc, Hit("", "", 0))
        return self._shown[doc]

    def _completed(self, doc: int, given: Hit) -> Hit:
        documents = self._documents
        name, url, _, title, content, _ = given
        if doc < len(documents.ids):
            name, title = documents.ids[doc], title or documents.titles[doc]
            text = documents.texts[doc][:SNIPPET] if documents.texts else ""
            content = content or text or f"{title or name}, in {self._categories[documents.categories[doc]]}."
        if not url:
            url = name if is_url(name) else self.own_url.replace("{id}", quote(name, safe=""))
        return Hit(name, url, 0, title, content)

    @cached_property
    def _by_id(self) -> dict[str, int]:
        return {name: doc for doc, name in enumerate(self._documents.ids)}

    @cached_property
    def _by_url(self) -> dict[str, int]:
        return {normalise(name): doc for name, doc in reversed(self._by_id.items()) if is_url(name)}
