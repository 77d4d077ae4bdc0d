"""The preferences that emerge: true, learned and shown shares of each category."""

from functools import partial

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel, map_blocks
from metasearch_agents.core.registry import register
from metasearch_sim.model.day import Day
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Column, Measure


@register("measure", "preferences")
class Preferences(Measure):
    """The `preferences` table of each cohort's true, learned and shown shares, and the tree as `categories`."""

    default = True
    columns = {
        "profile_error": Column(
            "profile error",
            "Mean distance of the broker's learned shares from a user's true interests; 0 is a perfect match.",
            "total variation",
        )
    }
    tables = {"preferences": {}, "categories": {}}

    def setup(self) -> None:
        world = self.view.world
        self._stocked = np.bincount(world.documents.categories, minlength=len(world.taxonomy)) > 0
        self._names = np.array(world.taxonomy.names, object)

    def observe(self, day: Day, logged: bool) -> None:
        self._categories = self.view.world.documents.categories  # publishers may move documents tonight

    def record(self, day: Day, log: Log) -> None:
        view = self.view
        present = np.flatnonzero(view.population.present).astype(np.int32)
        cohorts = [present[members] for members in view.population.members(present)]
        sums = np.array([sum(map_blocks(partial(self._sums, users), len(users), 4096)) for users in cohorts])
        sizes = np.array([len(users) for users in cohorts])
        log.ratio("profile_error", sums[:, 2].sum(axis=1) / 2, sizes)

        shown = _by_category(day.cohort_views, day.ranking.docs, self._categories, len(self._names))
        kept = np.flatnonzero(view.brokers.public.trees.filled | view.world.askable | self._stocked)
        with np.errstate(invalid="ignore"):
            means = sums.take(kept, axis=2) / sizes[:, None, None]
            log.rows(
                "preferences",
                step=day.step,
                cohort=log.cohorts[:, None],
                category=self._names.take(kept),
                true=means[:, 0],
                learned=means[:, 1],
                shown=shown.take(kept, axis=1) / shown.sum(axis=1, keepdims=True),
                **view.brokers.learned_by,
            )

    def finish(self, log: Log) -> None:
        taxonomy = self.view.world.taxonomy
        parents = np.array([None, *taxonomy.names[1:]], object)[taxonomy.parent]
        log.rows(
            "categories", category=self._names[1:], parent=parents[1:], label=np.array(taxonomy.labels[1:], object)
        )

    def _sums(self, users: Ints, block: slice) -> Floats:
        view, sums = self.view, np.zeros((3, len(self._names)))
        step = 32 * max(2**14 // sums.shape[1], 1)  # so that a large tree takes no more memory than a small one
        for start in range(block.start, block.stop, step):
            some = users[start : min(start + step, block.stop)]
            _compare(view.population.current[some], view.learned_shares(some), sums)
        return sums


@kernel
def _by_category(views: Ints, docs: Ints, categories: Ints, size: int) -> Floats:
    """Return (cohorts, categories): the sums of each cohort's `views` of `docs`."""
    sums, flat_docs = np.zeros((len(views), size)), docs.ravel()
    for cohort in range(len(views)):
        for place, count in enumerate(views[cohort].ravel()):
            if count:
                sums[cohort, categories[flat_docs[place]]] += count
    return sums


@kernel
def _compare(interests: Floats, learned: Floats, sums: Floats) -> None:
    """Add to `sums` the true shares, the learned shares and their absolute difference, by category."""
    size = sums.shape[1]
    true, believed, gap = np.zeros(size, np.float32), np.zeros(size, np.float32), np.zeros(size, np.float32)
    for user in range(len(learned)):
        for category in range(size):
            own, guess = interests[user, category], learned[user, category]
            true[category] += own
            believed[category] += guess
            gap[category] += abs(own - guess)
        if user % 32 == 31 or user == len(learned) - 1:  # single precision is twice as quick, and enough for so few
            for row, recent in enumerate((true, believed, gap)):
                for category in range(size):
                    sums[row, category] += recent[category]
                recent[:] = 0
