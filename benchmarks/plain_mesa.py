"""The baseline: the same search as an ordinary Mesa model, one agent and one `asyncio.gather` at a time.

It takes its world, its users' interests and its engines' lists from a built simulation, as plain Python objects.
Everything in a step is its own: rank-secount over RRF, the interest tree, position-biased clicks, the five
signals, nDCG and the profile error.
"""

import asyncio
import heapq
import math
import time
from collections import Counter, defaultdict
from itertools import accumulate

import mesa

import metasearch_sim

EXAMINATION = [0.68, 0.61, 0.48, 0.34, 0.28, 0.20, 0.11, 0.10, 0.08, 0.06]
DISCOUNTS = [1 / math.log2(rank + 2) for rank in range(10)]
ALPHA, B, HALF_LIFE, STRAY = 0.3, 0.3, 6, 0.05


def scenario(users=100_000, documents=100_000, queries=5_000, branching=(4, 4, 5), engines=8, habits="textbook"):
    """The main benchmark's workload."""
    return {
        "steps": 1000,
        "world": {"documents": documents, "queries": queries, "branching": list(branching)},
        "users": {"everyone": {"count": users, "habits": habits}},
        "engines": {"web": {"count": engines}},
        "broker": {"depth": 20, "merge": "rank-secount", "personalise": {"interest-tree": {"alpha": ALPHA}}},
    }


class Engine(mesa.Agent):
    def __init__(self, model, lists):
        super().__init__(model)
        self.lists = lists

    async def search(self, query):
        return self.lists[query]


class User(mesa.Agent):
    def __init__(self, model, interests):
        super().__init__(model)
        self.interests = interests
        self.categories, self.cumulative = list(interests), list(accumulate(interests.values()))
        self.tree, self.last_visit = {}, 0
        self.ndcg, self.clicks = 0.0, []

    async def search(self):
        model, random = self.model, self.random
        if random.random() < STRAY:
            intent = random.choice(model.leaves)
        else:
            intent = random.choices(self.categories, cum_weights=self.cumulative)[0]
        queries, popularity = model.queries[intent]
        query = random.choices(queries, cum_weights=popularity)[0]

        lists = await asyncio.gather(*(engine.search(query) for engine in model.engines))
        page = self.personalise(model.merge(query, lists))

        worth, closeness = model.worth[query], model.closeness[intent]
        gains = [worth.get(doc, 0) * closeness[model.category[doc]] for doc in page]
        self.ndcg = sum(g * d for g, d in zip(gains, DISCOUNTS, strict=False)) / model.ideal[query, intent]
        self.clicks = []
        for doc, gain, examination in zip(page, gains, EXAMINATION, strict=False):
            if random.random() < examination and random.random() < 0.1 + 0.3 * (4**gain - 1):
                stay = random.random()
                dwell = (5 + 115 * gain) * (stay / (1 - stay)) ** (1 / 3)
                vote = (1 if random.random() < gain else -1) if random.random() < 0.2 else 0
                self.clicks.append((query, doc, dwell, random.random() < 0.3 * gain, vote))

    def personalise(self, merged):
        if not self.tree:
            return [doc for doc, _ in merged[:10]]
        model, sums = self.model, {0: 0.0}
        for node in sorted(self.tree):
            sums[node] = sums[model.parent[node]] + self.tree[node]
        scale = ALPHA / max(sums.values())

        def score(result):
            node = model.category[result[0]]
            while node not in sums:
                node = model.parent[node]
            return (1 - ALPHA) * result[1] + scale * sums[node]

        return [doc for doc, _ in sorted(merged, key=score, reverse=True)[:10]]

    def learn(self):
        if not self.clicks:
            return
        model = self.model
        decay = 2 ** ((self.last_visit - model.steps) / HALF_LIFE)
        self.tree = {node: weight * decay for node, weight in self.tree.items()}
        self.last_visit = model.steps
        for query, doc, *_ in self.clicks:
            model.user_count[query][doc] += 1
            node = model.category[doc]
            while node:
                self.tree[node] = self.tree.get(node, 0) + 1
                node = model.parent[node]

    def profile_error(self):
        visits = {node: weight for node, weight in self.tree.items() if node in self.model.queries}
        total = sum(visits.values())
        if not total:
            return 1 - sum(min(share, 1 / len(self.model.leaves)) for share in self.interests.values())
        return 1 - sum(min(share, visits.get(node, 0) / total) for node, share in self.interests.items())


class PlainModel(mesa.Model):
    def __init__(self, built):
        super().__init__(rng=1)
        world = built.world
        self.parent, self.category = world.taxonomy.parent.tolist(), world.documents.categories.tolist()
        self.closeness, quality = world.closeness.tolist(), world.documents.quality.tolist()
        self.worth = defaultdict(dict)
        for query, doc, relevance in zip(*(each.tolist() for each in world.relevance.columns()), strict=True):
            self.worth[query][doc] = relevance * quality[doc]
        self.queries, self.ideal = {}, {}
        for query, intent, popularity in zip(*(each.tolist() for each in world.needs.columns()), strict=True):
            queries, cumulative = self.queries.setdefault(intent, ([], []))
            queries.append(query)
            cumulative.append(popularity + (cumulative[-1] if cumulative else 0))
            gains = (w * self.closeness[intent][self.category[doc]] for doc, w in self.worth[query].items())
            self.ideal[query, intent] = sum(g * d for g, d in zip(heapq.nlargest(10, gains), DISCOUNTS, strict=False))
        self.leaves = list(self.queries)
        self.user_count = defaultdict(Counter)
        self.engines = [
            Engine(self, [[doc for doc in docs if doc >= 0] for docs in engine.ranked(20)[0].tolist()])
            for engine in built.engines
        ]
        for row in built.population.interests:
            User(self, {category: float(row[category]) for category in row.nonzero()[0].tolist()})
        self.users = self.agents_by_type[User]
        self.collector = mesa.DataCollector(
            {
                "ndcg": lambda model: model.users.agg("ndcg", sum) / len(model.users),
                "profile_error": lambda model: sum(model.users.map("profile_error")) / len(model.users),
            }
        )

    def merge(self, query, lists):
        rrf, votes = defaultdict(float), defaultdict(int)
        for results in lists:
            for rank, doc in enumerate(results, 61):
                rrf[doc] += 1 / rank
                votes[doc] += 1
        best = max(rrf.values())
        scores = {doc: (1 - B) * score / best for doc, score in rrf.items()}
        rank = {
            doc: count * math.log10(len(lists) / votes[doc]) / votes[doc]
            for doc, count in self.user_count[query].items()
        }
        if highest := max(rank.values(), default=0):
            for doc, value in rank.items():
                scores[doc] += B * value / highest
        top = sorted(scores, key=scores.get, reverse=True)[:50]
        return [(doc, scores[doc] / scores[top[0]]) for doc in top]

    async def everyone_searches(self):
        for user in self.users:
            await user.search()

    def step(self):
        asyncio.run(self.everyone_searches())
        self.users.do("learn")
        self.collector.collect(self)


def searches_per_second(steps=2, **sizes):
    """Time the baseline, set-up aside. Its first steps are its quickest, as its trees are still small."""
    model = PlainModel(metasearch_sim.build(scenario(**sizes)))
    start = time.perf_counter()
    for _ in range(steps):
        model.step()
    return steps * len(model.users) / (time.perf_counter() - start)
