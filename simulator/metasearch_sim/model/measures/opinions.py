"""What users think, the stance of what they are shown, and the answers above their results."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_sim.model.answers import Answers
from metasearch_sim.model.day import Day
from metasearch_sim.model.events.set_broker import SetBroker
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Column, Measure, by_cohort

_BINS = 20
_SCALE = "-1 to 1"


@register("measure", "opinions")
class OpinionSpread(Measure):
    """Where there are opinions: how they are spread, and the stance of what is shown and of what is clicked."""

    default = True
    columns = {
        "opinion": Column("mean opinion", "Mean opinion of the users, from -1 to 1."),
        "polarisation": Column(
            "polarisation",
            "Standard deviation of users' opinions: 0 if all agree, .58 if evenly spread, 1 for two camps at the ends.",
        ),
        "shown_stance": Column(
            "stance shown", "Mean stance of all results shown, whatever their rank.", _SCALE, "clicked_stance"
        ),
        "clicked_stance": Column("stance clicked", "Mean stance of the results clicked.", _SCALE),
        "shown_extremity": Column(
            "extremity of the results shown", "Mean distance from 0 of the stance of a result shown; .5 by chance."
        ),
    }
    tables = {"opinions": {"opinion": Column("opinion", unit=_SCALE), "share": Column("share of users")}}

    def record(self, day: Day, log: Log) -> None:
        if "opinion" not in self.view.user_state or "stance" not in self.view.document_state:
            return
        users, stance = self.view.population, self.view.document_state["stance"]
        there = users.present & ~users.gone
        opinions = self.view.user_state["opinion"][there]
        edges = np.cumsum([0, *(np.count_nonzero(there[rows]) for rows in users.members())]).tolist()
        cohorts = list(map(slice, edges, edges[1:]))
        log.mean("opinion", opinions, cohorts)
        spreads = [own.std() if len(own) else np.nan for own in (opinions, *(opinions[rows] for rows in cohorts))]
        log.put("polarisation", spreads[0], spreads[1:])
        counts = np.bincount(((opinions + 1) * (_BINS / 2)).astype(int).clip(0, _BINS - 1), minlength=_BINS)
        middles = (2 * np.arange(_BINS) + 1 - _BINS) / _BINS
        log.rows("opinions", step=day.step, opinion=middles, share=counts / max(len(opinions), 1))

        shown = np.append(stance, np.float32(0)).take(day.results.docs)  # so that `NO_DOC` adds nothing
        results = [np.count_nonzero(day.results.docs[rows] != NO_DOC) for rows in day.cohorts]
        log.ratio("shown_stance", by_cohort(shown, day.cohorts), results)
        _put_mean(log, "clicked_stance", day, day.results.clicked[0], stance.take(day.results.clicked_docs))
        log.ratio("shown_extremity", by_cohort(np.abs(shown, out=shown), day.cohorts), results)


@register("measure", "answers")
class AnswerQuality(Measure):
    """Where a broker gives answers on any day: how many there are, and what they are worth."""

    default = True
    columns = {
        "answered": Column("share of searches with an answer", "Share of searches with an answer above the results."),
        "answer_gain": Column("gain of answers", "Mean true gain of the answers shown."),
        "answer_stance": Column("stance of answers", "With opinions: the mean stance of the answers shown.", _SCALE),
    }

    def setup(self) -> None:
        config = self.view.config
        changes = [each for each in config.events.values() if isinstance(each, SetBroker.Params) and each.enabled]
        brokers = [*config.all_brokers.values(), *(broker for each in changes for broker in each.settings(config))]
        self._answers = Answers.among(self.view.population.dynamics) if any(each.answer for each in brokers) else None

    def record(self, day: Day, log: Log) -> None:
        if not self._answers:
            return
        rows, gains = self._answers.gains(day.searches, day.results.docs, day.gains)
        log.mean("answered", np.bincount(rows, minlength=len(day.searches)).astype(float), day.cohorts)
        _put_mean(log, "answer_gain", day, rows, gains)
        if (stance := self.view.document_state.get("stance")) is not None:
            stances = self._answers.blend(day.searches, day.results.docs, stance.take(day.results.docs))
            _put_mean(log, "answer_stance", day, *stances)


def _put_mean(log: Log, name: str, day: Day, rows: Ints, values: Floats) -> None:
    """Log the mean of values that belong to some `rows` of the day's searches, which are in ascending order."""
    log.mean(name, values, [slice(*np.searchsorted(rows, [own.start, own.stop])) for own in day.cohorts])
