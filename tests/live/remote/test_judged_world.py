import numpy as np
import pytest
from support.beir import write_beir


async def test_a_server_is_scored_against_the_judgements(server, simulate, tmp_path):
    own = await server({"results": [{"id": "d1"}, {"id": "d3"}, {"id": "d2"}]})
    world = write_beir(tmp_path, grades={"q1": {"d1": 1, "d2": 2}})
    users = {"all": {"count": 5, "habits": "textbook"}}
    tables = await simulate({"steps": 1, "world": world, "users": users, "engines": {"mine": own.table}})
    assert own.seen[0].query == {"q": "jaguar"}
    expected = (1 + 2 / np.log2(4)) / (2 + 1 / np.log2(3)), 2 / 3
    assert tables["steps"].select("ndcg", "judged").row(0) == pytest.approx(expected)
