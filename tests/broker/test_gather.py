import asyncio
import threading
import time

import numpy as np

from metasearch_agents.messages.lists import Batch, Reply, Status
from metasearch_sim.broker.gather import gather


class Stub:
    listed = True

    def __init__(self, name, wait=None, docs=(7, 8)):
        self.name, self.wait, self.docs = name, wait, docs

    def time_limit(self, batch):
        return batch.deadline

    async def search(self, batch):
        if self.wait:
            await self.wait()
        reply = Reply.blank(batch)
        reply.docs[:, : len(self.docs)] = self.docs
        return reply


async def ask(engines, chosen=True, suspended=False):
    batch = Batch(1, np.array([0]), ["q"], depth=2, deadline=0.2)
    return await gather(engines, batch, np.resize(chosen, (len(engines), 1)), np.resize(suspended, len(engines)))


async def test_engines_are_asked_at_the_same_time():
    meeting = asyncio.Barrier(3)
    lists = await ask([Stub(name, meeting.wait) for name in "abc"])
    assert (lists.status == Status.OK).all()


async def test_each_way_of_giving_no_results_has_its_own_status():
    engines = [Stub("quick"), Stub("hangs", asyncio.Event().wait), Stub("empty", docs=()), Stub("out"), Stub("spared")]
    lists = await ask(engines, [True] * 4 + [False], [False] * 3 + [True, False])
    assert [Status(code).name for code in lists.status[:, 0]] == ["OK", "TIMED_OUT", "EMPTY", "SUSPENDED", "NOT_ASKED"]
    assert lists.docs[:, 0].tolist() == [[7, 8]] + [[-1, -1]] * 4


def test_a_failing_engine_is_suspended_retried_and_taken_back(small):
    outage = {"engines": ["flaky"], "stop": 7}
    model = small({"engines.flaky": {"failure_rate": 0, "latency": 0}, "events.outage": outage}, steps=12)
    rows = model.log.tables()["engines"].filter(engine="flaky").iter_rows(named=True)
    days = "".join("s" if row["suspended"] else "f" if row["failed"] else "." for row in rows)
    assert days == "ffsssfsss..."


def test_a_large_day_runs_an_engines_own_code_in_the_callers_thread(small):
    model, threads = small({"users.*.count": 13_000}), []

    def watched(function):
        def call(*arguments):
            threads.append(threading.current_thread())
            time.sleep(0.002)  # so that any other thread takes the next engine
            return function(*arguments)

        return call

    for engine in model.engines:
        engine.rank = watched(engine.rank)
    model.step()
    for engine in model.engines:
        engine.faults["none"] = watched(lambda batch, reply: reply)
    model.step()
    assert threads == [threading.current_thread()] * 2 * len(model.engines)
