"""How far users trust each expert, and what the recommended block was worth."""

import numpy as np

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import ALL
from metasearch_sim.broker.methods.yoda.wish_index import confidences
from metasearch_sim.broker.methods.yoda.wish_list import WishList
from metasearch_sim.model.day import Day
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Column, PanelMeasure


@register("measure", "trust")
class ExpertTrust(PanelMeasure):
    """Where there are experts: what the recommended block was worth, and the `trust` table.

    Confidence in an expert who supplies nothing has no effect.
    """

    default = True
    columns = {
        "recommended_gain": Column("gain of recommendations", "Mean true gain of the items recommended."),
        "recommended_clicks": Column("clicks on recommendations", "Clicks on the items recommended, per search."),
    }
    tables = {
        "trust": {
            "confidence": Column("confidence", "A cohort's mean confidence in the expert."),
            "share": Column("share of wish-lists", "Share of a cohort's wish-lists that the expert supplies."),
        }
    }

    def record(self, day: Day, log: Log) -> None:
        brokers, population = self.view.brokers, self.view.population
        experts = brokers.public.wishes.experts
        if not experts:
            return
        shown = [np.count_nonzero(day.recommended.docs[rows] != NO_DOC) for rows in day.cohorts]
        gains = [day.recommended_gains[rows].sum(dtype=np.float64) for rows in day.cohorts]
        clicks = [np.count_nonzero(day.recommended.clicks[rows]) for rows in day.cohorts]
        log.ratio("recommended_gain", gains, shown)
        log.ratio("recommended_clicks", clicks, [rows.stop - rows.start for rows in day.cohorts])

        own_stages = enumerate(broker.personalisers.values() for broker in brokers.values())
        stages = {number: stage for number, own in own_stages for stage in own if isinstance(stage, WishList)}
        if not stages:
            return
        if len(stages) > 1:
            raise InputError("the trust table is about one broker's wish-lists. Set measures.trust.enabled = false.")
        (number, stage), users = stages.popitem(), self.users[population.present[self.users]]
        if brokers.routing:
            users = users[np.isin(brokers.routing.homes[users], (number, ALL))]
        if not len(users):
            return
        groups = [rows for rows in population.members(users) if rows.stop > rows.start]
        cohorts = log.cohorts[population.cohort_of[users[[rows.start for rows in groups]]]]
        profiles = stage.profiles(population.accounts.take(users))
        if np.array_equal(profiles[1:], profiles[:-1]):  # as they are until something is learned
            profiles, groups = profiles[:1], [slice(1)]
        confidence = confidences(profiles, stage.params.terms)
        _, _, suppliers = stage.index.top(profiles, stage.params.size)
        supplied = [np.bincount(suppliers[rows].ravel() + 1, minlength=len(experts) + 1)[1:] for rows in groups]
        log.rows(
            "trust",
            step=day.step,
            cohort=cohorts[:, None],
            expert=np.array(experts, object),
            confidence=[confidence[rows].mean(axis=0, dtype=np.float64) for rows in groups],
            share=[each / max(each.sum(), 1) for each in supplied],
        )
