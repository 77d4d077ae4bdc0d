import pytest
from support.servers import *  # noqa: F403

from metasearch_sim.live.remote.client import connect
from metasearch_sim.live.remote.endpoint import Endpoint


@pytest.fixture
def clients(stack):
    def make(*tables):
        engines = [(f"e{number}", Endpoint(**table)) for number, table in enumerate(tables)]
        made = list(connect(engines).values())
        for each in made:
            stack.push_async_callback(each.close)
        return made

    return make


@pytest.fixture
def ask(server, clients):
    """Ask a new server one query. Return the outcome and the requests that it saw."""

    async def run(answer, text="cats", deadline=5, **changes):
        own = await server(answer)
        table = {"url": own.url + "/s"} if "preset" in changes else own.table
        return await clients(table | changes)[0].ask(text, 3, deadline), own.seen

    return run
