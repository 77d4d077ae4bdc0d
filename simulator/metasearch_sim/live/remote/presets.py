"""How to talk to the search servers that we know."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Preset:
    """Defaults for an `http` engine.

    Attributes:
        example: What its `url` looks like.
        syntax: A regular expression for the parts of a query that the server would obey, and not search for.
        authorization: The header's value, if the engine has a key.
        relays: Whether the server passes each query on to other people's servers.
        forbidden: What to do about a 403.
        too_many: What to do about a 429.
        fields_param: The parameter that names the fields to search, if the server may search none without it.
    """

    example: str
    paths: dict[str, Any]
    params: dict[str, Any] = field(default_factory=dict)
    body: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    syntax: str = ""
    authorization: str = "Bearer {key}"
    relays: bool = False
    forbidden: str = "Check the key that key_env names."
    too_many: str = "Lower rate."
    fields_param: str = ""


def _elastic(authorization: str) -> Preset:
    return Preset(
        example="http://HOST:9200/INDEX/_search",
        body={"size": "{depth}", "query": {"multi_match": {"query": "{query}", "lenient": True}}},
        paths={
            "results": "hits.hits",
            "id": "_id",
            "url": "_source.url",
            "title": "_source.title",
            "content": "_source.text",
            "index": "_index",
            "score": "_score",
            "partial": ["timed_out", "_shards.failed"],
        },
        authorization=authorization,
    )


PRESETS = {
    "json": Preset(example="https://HOST/search?q={query}", paths={}),
    "searxng": Preset(
        example="http://HOST:8888/search",
        params={"q": "{query}", "format": "json", "pageno": 1},
        headers={"accept": "application/json, */*;q=0.1", "accept-language": "en"},  # "en" is its own default
        paths={"id": "", "partial": ["unresponsive_engines"]},
        syntax=r"(?<!\S)[!?:<]+",  # these start a choice of engine, language or timeout
        relays=True,
        forbidden="SearXNG refuses JSON unless search.formats in its settings.yml lists json.",
        too_many=(
            "SearXNG's limiter allows 4 JSON requests an hour, whatever the rate. On an instance of your own, "
            "add this machine to pass_ip in limiter.toml, or turn server.limiter off."
        ),
    ),
    "elasticsearch": _elastic("ApiKey {key}"),
    "opensearch": _elastic("Basic {key_base64}"),
    "solr": Preset(
        example="http://HOST:8983/solr/COLLECTION/select",
        params={"q": "{query}", "defType": "edismax", "rows": "{depth}", "fl": "*,score", "wt": "json"},
        paths={"results": "response.docs", "content": "text", "partial": ["responseHeader.partialResults"]},
        syntax=r'[-+&|!(){}\[\]^"~*?:\\/$]|\b(?:AND|OR|NOT)\b',  # with braces go local parameters and macros
        authorization="Basic {key_base64}",
        fields_param="qf",
    ),
    "meilisearch": Preset(
        example="http://HOST:7700/indexes/INDEX/search",
        body={"q": "{query}", "limit": "{depth}", "showRankingScore": True},
        paths={"results": "hits", "content": "text", "score": "_rankingScore"},
        syntax=r'"|(?<![^\s"])-+',  # a phrase, and a word to exclude
    ),
}
