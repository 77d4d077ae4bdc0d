import pytest

from metasearch_agents.core.errors import InputError
from metasearch_sim.live.remote.endpoint import Endpoint
from metasearch_sim.study.api import prepare

GOOD = {"kind": "http", "preset": "solr", "url": "http://a.invalid/solr/c/select"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"preset": "meili"}, "meilisearch"),
        ({"preset": "json"}, "never uses {query}"),
        ({"url": "localhost:7700"}, "whole address"),
        ({"url": "file:///SECRET"}, "whole address"),
        ({"url": "http://{query}.invalid/"}, "whole address"),
        ({"url": "http://a.invalid/{query}"}, "only {name}"),
        ({"url": "http://me:SECRET@a.invalid/"}, "key_env"),
        ({"url": "http://a.invalid/?api_key=SECRET"}, "looks like a key"),
        ({"headers": {"Authorization": "Bearer SECRET"}}, "looks like a key"),
        ({"headers": {"X-API-Key": "SECRET"}}, "looks like a key"),
        ({"body": {"auth": {"apiKey": "SECRET"}}}, "looks like a key"),
        ({"headers": {"X-Q": "{query}"}}, "may not hold {query}"),
        ({"headers": {"X-A": "1\r\nX-B: 2"}}, "one line"),
        ({"headers": {"X-Token": "{key}"}}, "has none"),
        ({"key_env": "SECRET"}, "starts with METASEARCH_SIM_"),
        ({"document_url": "https://a.invalid/"}, "{id}"),
        ({"latency": 0.2}, "simulated engines"),
        ({"live": True}, "unknown key 'live'"),
    ],
)
def test_a_bad_table_is_refused_without_repeating_a_secret(scenario, changes, message):
    with pytest.raises(InputError) as error:
        prepare(scenario({"mine": GOOD | changes}))
    assert message in str(error.value) and "engines.mine" in str(error.value)
    assert "SECRET" not in str(error.value)


def test_own_keys_replace_the_presets_one_by_one_and_survive_the_manifest():
    endpoint = Endpoint(**GOOD, params={"qf": "title", "fl": "id"}, paths={"id": "doc"})
    assert endpoint.params.items() >= {"q": "{query}", "qf": "title", "fl": "id"}.items()
    assert (endpoint.paths.results, endpoint.paths.id) == ("response.docs", "doc")
    assert Endpoint(**endpoint.model_dump(mode="json")) == endpoint
