from dataclasses import replace

import numpy as np
import pytest

from metasearch_agents.core.draws import Draws
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.messages.lists import NO_DOC, Lists, Status
from metasearch_agents.messages.pages import Feedback, Requests, Signals
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker import plugins
from metasearch_sim.broker.broker import Broker
from metasearch_sim.broker.context import Context
from metasearch_sim.broker.settings import BrokerSettings


class Bench:
    """A broker over fixed lists, {query: [each engine's documents]}, that is told what was clicked."""

    def __init__(self, lists, categories=None, accounts=3, **settings):
        plugins.load((), plugins.MERGE_PACKAGES)
        self.texts, self.step = list(lists), 0
        engines = len(lists[self.texts[0]])
        self.docs = np.full((engines, len(lists), 12), NO_DOC, np.int32)
        for query, own in enumerate(lists.values()):
            for engine, docs in enumerate(own):
                self.docs[engine, query, : len(docs)] = docs
        categories = categories or ["all"] * 20
        tree = Taxonomy.from_paths(categories)
        nodes, names = np.int32([tree.find(name) for name in categories]), [f"e{n}" for n in range(engines)]
        self.context = Context(tree, nodes, self.texts, names, accounts, Draws.root(1))
        self.broker = Broker(BrokerSettings(**settings), names, self.context)

    def lists(self, texts, silent=(), status=Status.NOT_ASKED):
        queries = np.int32(sorted(map(self.texts.index, texts)))
        lists = replace(Lists.of(self.context.engines, self.docs[:, queries]), step=self.step, queries=queries)
        lists.docs[list(silent)], lists.status[list(silent)] = NO_DOC, status
        return lists

    def day(self, clicks, silent=(), account=0, **signals):
        """Live a day of {query: documents clicked}, each click on a page of its own with these other signals."""
        self.step += 1
        pool = Pool(self.lists(clicks, silent))
        pairs = [(self.texts.index(text), doc) for text, docs in clicks.items() for doc in docs]
        queries, docs = np.int32(pairs).reshape(-1, 2).T.copy()
        results = Signals.blank(docs[:, None])
        results.clicks[:] = True
        for name, values in signals.items():
            getattr(results, name)[:, 0] = values
        zeros, rows = np.zeros(len(docs), np.int32), np.searchsorted(pool.lists.queries, queries)
        nothing = Signals.blank(np.empty((len(docs), 0), np.int32))
        self.broker.learn(Feedback(self.step, zeros + account, queries, zeros, results, nothing, pool, rows))

    def merged(self, text, **options):
        """Return the merge's {document: score}, best first."""
        pool = Pool(self.lists([text], **options))
        scores = self.broker.merge.checked_scores(pool)
        return {int(pool.docs[entry]): scores[entry] for entry in pool.order(scores)}

    def personalised(self, text, account=0):
        """Return one account's final {document: score}, and its recommended block."""
        ranking = self.broker.rank(self.lists([text]))
        requests = Requests(*np.int32([[account], [self.texts.index(text)], [0]]))
        *_, (_, scores) = self.broker.trace(self.broker.candidates(requests, np.int32([0]), ranking))
        final = {int(doc): score for doc, score in zip(ranking.docs[0], scores[0], strict=True) if doc != NO_DOC}
        return final, self.broker.pages(requests, ranking).recommended[0].tolist()

    def chosen(self, text):
        mask = self.broker.selector.choose(self.step + 1, np.int32([self.texts.index(text)]))
        return np.flatnonzero(mask).tolist()


@pytest.fixture
def bench():
    return Bench
