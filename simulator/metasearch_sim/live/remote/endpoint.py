"""The table of an `http` engine: a request template, where to find things in the reply, and servers' presets."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator
from yarl import URL

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.parameters import Parameters
from metasearch_sim.model.access import Access
from metasearch_sim.study.results.folder import load
from metasearch_sim.study.servers import ServerTable

KEY_PREFIX = "METASEARCH_SIM_"
PLACEHOLDER = re.compile(r"\{(query|depth|name|key|key_base64)\}")

_KEY = re.compile(r"\{key(_base64)?\}")
_SECRET_NAME = re.compile(
    r"(x-.*|.*(api|access|auth|secret|subscription)[-_]?)?(key|token)"
    r"|(.*[-_])?(auth|authorization|cookie|password|secret)",
    re.IGNORECASE,
)
_HOW_TO_GIVE_A_KEY = f"Put it in an environment variable {KEY_PREFIX}..., and name that in key_env."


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
    ),
    "meilisearch": Preset(
        example="http://HOST:7700/indexes/INDEX/search",
        body={"q": "{query}", "limit": "{depth}", "showRankingScore": True},
        paths={"results": "hits", "content": "text", "score": "_rankingScore"},
        syntax=r'"|(?<![^\s"])-+',  # a phrase, and a word to exclude
    ),
}


class Paths(Parameters):
    """Dotted paths into the reply. A key may hold dots, a number picks from a list, and "" turns a field off."""

    results: str = Field("results", description='The list of results; "" if the reply is that list.')
    id: str = Field("id", description="Within a result: the document's id.")
    url: str = Field("url", description="Within a result: its URL.")
    title: str = Field("title", description="Within a result: its title.")
    content: str = Field("content", description="Within a result: its snippet.")
    index: str = Field("", description="Within a result: its index, where an id is unique only within one.")
    score: str = Field("score", description="Within a result: its score or distance. If any lacks one, ranks are used.")
    partial: list[str] = Field([], description="The reply is partial if any of these is true or not empty.")


class Endpoint(ServerTable):
    """A preset fills in `params`, `body` and `paths`, and the table replaces their keys one by one."""

    preset: str = Field("json", description=f"The kind of server: {', '.join(PRESETS)}.")
    url: str = Field(description="The whole address that answers searches. {name} is the engine's name.")
    params: dict[str, str | bool | int | float | list[str]] = Field(
        {}, description="The URL's parameters. Values may hold {query}, {depth}, {name} and {key}."
    )
    body: dict[str, JsonValue] = Field({}, description="A JSON body, with the same placeholders.")
    method: Literal["GET", "POST"] | None = Field(None, description="Left out: POST if there is a body.")
    headers: dict[str, str] = Field({}, description="More headers. Values may hold {key} or {key_base64}.")
    key_env: str | None = Field(
        None, description=f"The environment variable that holds the key. It must start with {KEY_PREFIX}."
    )
    paths: Paths = Field(default_factory=Paths, description="Where things are in the reply.")
    document_url: str | None = Field(
        None, description="A document's URL, with {id} for its id, to match results that have only a URL."
    )
    reuse: bool = Field(True, description="Keep a good reply for the whole run; if false, for one step.")
    rate: float | None = Field(
        None, gt=0, description="Requests a second to the host. Left out: 2; on loopback, unlimited but for SearXNG."
    )
    concurrency: int | None = Field(
        None, ge=1, le=256, description="Requests at once to the host. Left out: 2, or 8 on loopback."
    )
    max_bytes: int = Field(10_000_000, ge=1, le=10**9, description="A larger reply, unpacked, is a failure.")

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        name = table.get("preset", "json")
        if not isinstance(name, str) or name not in PRESETS:
            raise unknown("preset", name, PRESETS)
        own = {key: table.get(key, {}) for key in ("params", "body", "paths")}
        return dict(table) | {
            key: getattr(PRESETS[name], key) | each for key, each in own.items() if isinstance(each, dict)
        }

    # No message below repeats a value: it may be a key, written in the wrong place.

    @field_validator("url")
    @classmethod
    def _check_url(cls, text: str) -> str:
        try:
            url = URL(text.strip())
        except ValueError:
            url = URL()
        if url.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:-]+", url.raw_host or ""):
            raise InputError("give a whole address, such as http://127.0.0.1:7700/indexes/papers/search.")
        if url.user is not None or url.password is not None:
            raise InputError(f"a password may not be written here. {_HOW_TO_GIVE_A_KEY}")
        if set(PLACEHOLDER.findall(url.path)) - {"name"}:
            raise InputError("only {name} may stand in the path. Put the rest after a ?, or in params.")
        return text.strip()

    @field_validator("key_env")
    @classmethod
    def _check_key_env(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(rf"{KEY_PREFIX}\w+", name):
            raise InputError(f"give the name of an environment variable that starts with {KEY_PREFIX}.")
        return name

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not re.fullmatch(r"[\w-]+: [ -~]*", f"{name}: {value}", re.ASCII) or "{query}" in value:
                raise InputError("a header is one line of ASCII text, and may not hold {query}.")
        return headers

    @field_validator("document_url")
    @classmethod
    def _check_document_url(cls, text: str | None) -> str | None:
        if text is not None and not re.fullmatch(r"https?://[^/{}#]+/[^{}#]*\{id\}[^{}#]*", text):
            raise InputError("give an address with {id} once in it, such as https://arxiv.org/abs/{id}.")
        return text

    @model_validator(mode="after")
    def _check_request(self) -> Self:
        if self.latency or self.failure_rate:
            raise InputError("latency and failure_rate are for simulated engines: a server has its own.")
        if "{query}" not in json.dumps([self.query_params, self.body]):
            raise InputError(
                f"the request never uses {{query}}. Put it in params or body, or choose a preset: {', '.join(PRESETS)}."
            )
        for name, value in _texts([self.headers, self.query_params, self.body]):
            if _SECRET_NAME.fullmatch(name) and not _KEY.search(value):
                raise InputError(f"'{name}' looks like a key. {_HOW_TO_GIVE_A_KEY} Write {{key}} here.")
        if self.places_key and not self.key_env:
            raise InputError(f"the request uses {{key}}, but has none. {_HOW_TO_GIVE_A_KEY}")
        return self

    @classmethod
    def access(cls, engines: list[tuple[str, Any]], recording: Path | None) -> Access:
        if recording is None:
            from metasearch_sim.live.remote.client import connect  # aiohttp is slow to import, and few studies need it

            return Access(connect(engines))
        if "replies" not in load(recording):
            raise InputError(f"{recording} holds no replies. Give --replay the results of a run with --live.")
        return Access(recording=recording)

    @property
    def contact(self) -> str:
        return str(URL(self.url).origin()) + (f" (with the key in {self.key_env})" if self.key_env else "")

    @property
    def question(self) -> dict[str, Any]:
        """The keys that decide what the server is asked, and what is read from its reply."""
        return self.model_dump(include={"preset", "url", "params", "body", "method", "headers", "paths"})

    @property
    def query_params(self) -> dict[str, Any]:
        """`params`, and over them any that are written in `url`."""
        written = URL(self.url).query
        return self.params | {name: written.getall(name) for name in written}

    @property
    def advice_if_empty(self) -> str:
        """What to try if the server finds nothing, or ""."""
        if self.preset != "solr" or "qf" in self.query_params:
            return ""
        return 'Its default field may be empty. Name others, as in params.qf = "title text".'

    @property
    def places_key(self) -> bool:
        """Whether the template says where the key goes. If not, it goes in an Authorization header."""
        return bool(_KEY.search(json.dumps([self.headers, self.query_params, self.body])))


def _texts(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield every string in a template, with the name that it stands under."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else ((name, each) for each in value):
            yield from _texts(inner, key)


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """Replace the placeholders in every string, in one pass. A lone `{depth}` becomes a number."""
    if isinstance(template, dict):
        return {key: fill(inner, values) for key, inner in template.items()}
    if isinstance(template, list):
        return [fill(inner, values) for inner in template]
    if template == "{depth}":
        return values["depth"]
    if isinstance(template, str):
        return PLACEHOLDER.sub(lambda match: str(values[match[1]]), template)
    return template
