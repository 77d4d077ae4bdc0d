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

    def record(self, day: Day, log: Log) -> None:
        view = self.view
        present = np.flatnonzero(view.population.present).astype(np.int32)
        cohorts = [present[members] for members in view.population.members(present)]
        sums = np.array([np.sum(map_blocks(partial(self._sums, users), len(users), 4096), axis=0) for users in cohorts])
        sizes = np.array([len(users) for users in cohorts])
        true, learned, gap = sums.transpose(1, 0, 2)
        log.ratio("profile_error", gap.sum(axis=1) / 2, sizes)

        shown = _by_category(day.cohort_views, day.ranking.docs, view.world.documents.categories, true.shape[1])
        kept = view.brokers.public.trees.filled | view.world.askable | self._stocked
        with np.errstate(invalid="ignore"):
            log.rows(
                "preferences",
                step=day.step,
                cohort=log.cohorts[:, None],
                category=np.array(view.world.taxonomy.names, object)[kept],
                true=true[:, kept] / sizes[:, None],
                learned=learned[:, kept] / sizes[:, None],
                shown=shown[:, kept] / shown.sum(axis=1, keepdims=True),
                **view.brokers.learned_by,
            )

    def finish(self, log: Log) -> None:
        taxonomy = self.view.world.taxonomy
        names = np.array(taxonomy.names, object)
        parents = np.array([None, *taxonomy.names[1:]], object)[taxonomy.parent]
        log.rows("categories", category=names[1:], parent=parents[1:], label=np.array(taxonomy.labels[1:], object))

    def _sums(self, users: Ints, block: slice) -> Floats:
        view, sums = self.view, np.zeros((3, len(self.view.world.taxonomy)))
        step = 32 * max(2**14 // sums.shape[1], 1)  # so that a large tree takes no more memory than a small one
        for some in np.split(users[block], range(step, block.stop - block.start, step)):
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
    recent = np.zeros(sums.shape, np.float32)
    true_sum, learned_sum, gap_sum = recent[0], recent[1], recent[2]
    for first in range(0, len(learned), 32):  # single precision is twice as quick, and enough for so few
        for i in range(first, min(first + 32, len(learned))):
            true, believed = interests[i], learned[i]
            for category in range(len(true)):
                own, guess = true[category], believed[category]
                true_sum[category] += own
                learned_sum[category] += guess
                gap_sum[category] += abs(own - guess)
        sums += recent
        recent[:] = 0
