"""How each result's log-likelihood changes with each parameter."""

import numpy as np

from metasearch_agents.core.compute import Floats
from metasearch_sim.broker.methods.adaptive.inference import CLICKS, DEGREES, FAKED, VIEWS, VOTE_SHAPE, Posterior
from metasearch_sim.broker.methods.adaptive.model import ATTRACTIVENESS
from metasearch_sim.broker.methods.adaptive.parameters import GAINS, PLACES, Coefficients


def gradients(posterior: Posterior, features: Floats) -> Floats:
    """Return (parameters, results): the gradient of each result's log-likelihood."""
    model, (honest, pushed) = posterior.model, posterior.shares()
    by_threshold = posterior.slopes()
    by_feature = features * by_threshold.sum(axis=0)
    is_pushed = pushed * posterior.seen.by_pushed_clicks
    by_pushed = is_pushed - posterior.seen.pushed * (is_pushed + honest * posterior.seen.by_clicks)
    by_attractiveness, by_snippet, by_odd = _attractiveness_gradients(posterior, honest, pushed)
    by_dwell, by_dwell_noise, by_votes = _reaction_gradients(posterior, honest, is_pushed.sum(axis=0))
    by_examination, by_blind, by_fraud = _rate_gradients(posterior, honest, pushed)
    return Coefficients(
        weights=by_feature[:-1],
        newcomer=by_feature[-1:],
        thresholds=-_from_here_on(by_threshold),
        attractiveness=_by_curve(model.parameters.attractiveness, by_attractiveness),
        snippet=by_snippet.sum(axis=0, keepdims=True),
        bait=by_odd[:1],
        dwell=_by_curve(model.parameters.dwell, by_dwell),
        dwell_noise=by_dwell_noise,
        votes=by_votes,
        examination=-_from_here_on(by_examination),
        trust_bias=posterior.cast(np.stack([np.ones(PLACES), -np.log(np.arange(1, PLACES + 1))])) @ by_blind,
        pushed=np.stack([by_pushed[0], by_pushed[1:].sum(axis=0)]),
        fraud=by_fraud,
    ).vector()


def _from_here_on(rows: Floats) -> Floats:
    """Turn gradients by some levels into gradients by the rises that sum to them."""
    return np.triu(np.ones((len(rows),) * 2, rows.dtype)) @ rows


def _by_curve(curve: Floats, rows: Floats) -> Floats:
    """Turn gradients by each grade's level into gradients by the a, b and c of its `curve`."""
    powers = GAINS ** curve[2]
    return np.array([np.ones(len(GAINS)), powers, curve[1] * powers * np.log(GAINS.clip(1e-9))], rows.dtype) @ rows


def _attractiveness_gradients(posterior: Posterior, honest: Floats, pushed: Floats) -> list[Floats]:
    """Return the gradients by each grade's mean log-odds, their log deviation, and the log-odds of `odd`."""
    model, changes, found = posterior.model, [], []
    for score in (model.level_errors / np.exp(model.parameters.snippet), model.level_errors**2):
        centred = score - (score * model.usual_levels).sum(axis=1, keepdims=True)
        changes.append((1 - model.odd) * model.usual_levels * centred)
    changes.append(model.odd * (1 - model.odd) * (1 / len(ATTRACTIVENESS) - model.usual_levels))
    for change in map(posterior.cast, changes):
        without_bots, with_bots = change @ posterior.seen.by_rate.reshape(2, len(ATTRACTIVENESS), -1)
        found.append(honest * without_bots + pushed * with_bots)
    return found


def _reaction_gradients(posterior: Posterior, honest: Floats, is_pushed: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the gradients by each grade's mean log dwell, by the two log variances, and by `votes`."""
    model, own = posterior.model, posterior.seen.reactions
    faked = posterior.cast(FAKED)[:, None] * own.by_grade * (is_pushed / own.if_faked)
    chances = honest * posterior.seen.by_clicks + faked
    by_mean = chances * own.closeness * own.errors * ((DEGREES + 1) / DEGREES / own.variance)
    by_log_variance, between = ((by_mean * own.errors).sum(axis=0) - own.timed) / 2, model.between / own.variance
    by_log_rate = chances * ((own.votes + VOTE_SHAPE) / own.vote_odds - VOTE_SHAPE)
    by_rarity = -(posterior.cast(model.rarer)[:, None] @ by_log_rate)[:, 0]
    return by_mean, np.stack([between, 1 - between]) * by_log_variance, np.vstack([by_log_rate.sum(axis=1), by_rarity])


def _rate_gradients(posterior: Posterior, honest: Floats, pushed: Floats) -> Floats:
    """Return (3, places, results): the gradients by log examination, the log-odds of `blind`, and log fraud."""
    model, chances = posterior.model, posterior.rate_chances(honest, pushed)
    people = np.tile(model.honest, 2)
    blind = np.outer(model.examined * model.blind * (1 - model.blind), np.tile(1 - ATTRACTIVENESS, 2))
    changes = np.stack([people / (1 - people), blind / (1 - people), (model.rates - people) / (1 - model.rates)])
    both = posterior.cast(np.concatenate([changes / model.rates, changes])).reshape(6 * PLACES, -1) @ chances
    relative, absolute = both.reshape(2, 3, PLACES, -1)
    relative *= posterior.seen.counts[CLICKS]
    absolute *= posterior.seen.counts[VIEWS]
    return relative - absolute
