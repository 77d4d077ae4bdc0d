"""The world's documents as servers name them: by id, or by a URL in any of its spellings."""

import re
from functools import cached_property, lru_cache
from urllib.parse import parse_qsl, quote, unquote, unquote_to_bytes, urlencode, urlsplit
from weakref import WeakKeyDictionary

from metasearch_agents.messages.lists import NO_DOC
from metasearch_sim.live.remote.replies import SNIPPET, Hit
from metasearch_sim.model.model import MetaSearchModel

_MARK = "THE-ID-GOES-HERE"
_MOST_KEPT = 20_000
_TRACKING = re.compile(r"utm_\w*|gclid|fbclid|msclkid", re.IGNORECASE)
_ROUTE = re.compile(r"!|.*[/=?]")
_PLAIN = re.compile(r"https?:(?://www\.|//)([a-z0-9.-]+(?:/[\w./~-]*)?)", re.ASCII)
_CATALOGUES: "WeakKeyDictionary[MetaSearchModel, Catalogue]" = WeakKeyDictionary()


class Catalogue:
    """Turns results into documents' numbers, and back.

    Attributes:
        own_url: The URL that `serve` gives a document whose id is not one. A generated world's names its
            seed and replicate, as every such world uses the same ids for different documents.
        own_hit: `completed` for a document that no server gave, with the latest kept.
    """

    def __init__(self, model: MetaSearchModel) -> None:
        self._documents, self._categories = model.world.documents, model.world.taxonomy.names
        generated = model.config.world.kind == "generated"
        host = f"seed{model.world_seed}-replicate{model.replicate}" if generated else "documents"
        self.own_url = f"https://{host}.invalid/{{id}}"
        self.own_hit = lru_cache(_MOST_KEPT)(self.completed)

    @classmethod
    def of(cls, model: MetaSearchModel) -> "Catalogue":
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
        before, after = _around_id(document_url or self.own_url)
        if key.startswith(before) and key.endswith(after):
            return self._by_id.get(unquote(key[len(before) : len(key) - len(after)]), NO_DOC)
        return NO_DOC

    def completed(self, doc: int, given: Hit | None = None) -> Hit:
        """Return a document as a result to show: a server's `given` hit, with its gaps filled from the world."""
        documents = self._documents
        name, url, _, title, content, *_ = given or Hit("", "", 0)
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


@lru_cache
def _around_id(template: str) -> list[str]:
    """Return the normalised text before and after a URL's `{id}`."""
    return normalise(template.replace("{id}", _MARK)).split(_MARK)


def is_url(text: str) -> bool:
    """Tell a web address from any other id."""
    return text[:8].lower().startswith(("http://", "https://"))


def normalise(url: str) -> str:
    """Return the key by which a URL is compared. It is never shown in the URL's place.

    It ignores http against https, `www.`, the host's case, a default port, a final slash, an anchor, tracking
    parameters, the order of the other parameters, and how characters are percent-encoded. A fragment that
    is a route, such as `#/guide`, `#!guide` or `#id=3`, names a page of its own and is kept.
    """
    if plain := _PLAIN.fullmatch(url):  # most are, and this is ten times as fast
        return "//" + plain[1].rstrip("/")
    try:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https"):
            return url
        host = parts.netloc.lower().removeprefix("www.")
        host = host.removesuffix(":80" if parts.scheme == "http" else ":443")
        key = "//" + host + _path(parts.path)
        pairs = parse_qsl(parts.query, keep_blank_values=True, errors="surrogateescape")
        kept = sorted((pair for pair in pairs if not _TRACKING.fullmatch(pair[0])), key=lambda pair: pair[0])
        if kept:
            key += f"?{urlencode(kept, quote_via=quote, errors='surrogateescape')}"
        fragment = parts.fragment.partition(":~:")[0].rstrip("/")  # after :~: comes text to highlight
        return f"{key}#{_path(fragment)}" if _ROUTE.match(fragment) and fragment != "!" else key
    except ValueError:
        return url


def _path(path: str) -> str:
    """Return a path in one spelling. An encoded slash stays one, as it does not part segments."""
    return "/".join(quote(unquote_to_bytes(segment), safe="") for segment in path.rstrip("/").split("/"))
