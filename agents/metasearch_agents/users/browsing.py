"""The users' part of a day: what they search for, and what they do with their pages."""

from collections.abc import Callable
from functools import partial
from itertools import compress

import numpy as np

from metasearch_agents.core.compute import BLOCK, Bools, Floats, Ints, map_blocks
from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Signals
from metasearch_agents.users import sessions
from metasearch_agents.users.agent import Result
from metasearch_agents.users.population import Population
from metasearch_agents.users.reactions import NO_QUERY, PageViews, Reader
from metasearch_agents.users.sessions import Searches
from metasearch_agents.users.skipping import WITHOUT_CLICK, satisfied_anyway, skipped_pages, skipping_chances


def plan_searches(population: Population, step: int) -> Searches:
    """Return every search that today's users would make if nothing satisfied them.

    It includes, marked as lost, the first search of those who would have searched if they had not left, or if
    their activity had never been lowered.
    """
    population.initial  # noqa: B018 - taken now, so that it includes whatever was set by hand before the first step
    activity, most = population.activity, population.most_activity
    np.maximum(most, activity, out=most)
    chances = population.draws.stream("activity", step).uniform(population.keys)
    users = np.flatnonzero(population.present & (chances < most)).astype(np.int32)
    absent = population.present & (population.away | (chances >= activity) & (chances < most))
    population.renew_topics(step, users)
    first = Searches.plain(users, _needs(population, step, users, absent))
    draws = population.draws.stream("session", step)
    groups = population.alike(users)
    planned = Searches.join([sessions.plan(first[own], population.keys, each.habits, draws) for each, _, own in groups])
    if not absent.any():
        return planned
    lost = first[absent.take(users)]
    population.remember(lost, np.full(len(lost), NO_DOC))  # or an arm that loses users would meet other needs
    return sessions.without(planned, absent)


def browse(
    population: Population, step: int, searches: Searches, docs: Ints, gains: Floats
) -> tuple[Signals, Ints, Bools]:
    """Let users work through the pages of their planned searches, until they are satisfied or give up.

    Returns:
        What was done on each page, the document on it that satisfied (or `WITHOUT_CLICK`, or `NO_DOC`), and whether
        the user would search again. They mean nothing for a search that `sessions.reached` says is not made.
    """
    page_draws, session_draws = (population.draws.stream(name, step) for name in ("results", "session"))
    signals, finds, going_on = Signals.blank(docs), np.empty(len(docs), np.int32), np.zeros(len(docs), bool)
    turns, skipped = searches.turns, skipped_pages(population, step, searches)
    content = None if skipped is None else skipped & satisfied_anyway(population, step, searches, docs, gains)

    def decide_whether_to_go_on(reader: Reader, rows: slice, own: Signals) -> None:
        keys = population.keys.take(searches.users[rows])
        finds[rows] = sessions.found(own, gains[rows], keys, session_draws)
        if content is not None:
            finds[rows][content[rows]] = WITHOUT_CLICK
        if reader.habits.reword:
            going_on[rows] = sessions.go_on(searches[rows], own, finds[rows], keys, reader.habits, session_draws)

    def browse_block(reader: Reader, hooked: bool, rows: slice) -> None:
        own, views = signals[rows], _page_views(population, searches[rows], docs[rows], gains[rows])
        sought = population.sought(searches[rows]) if reader.habits.refind else None
        own.clicks[:] = reader.scan(views, page_draws, sought)[1]
        if skipped is not None:
            own.clicks[skipped[rows]] = False
        for row in range(rows.start, rows.stop) if hooked else ():
            if turns[row] == 1 or (turns[row] and going_on[row - 1]):  # a hook never meets a page that nobody saw
                if skipped is None or not skipped[row]:
                    _click_by_hook(population, searches, row, docs[row], gains[row], signals.clicks[row])
                if row + 1 < rows.stop and turns[row + 1] > 1:
                    decide_whether_to_go_on(reader, slice(row, row + 1), signals[row : row + 1])
        reader.follow(own, views, page_draws)
        decide_whether_to_go_on(reader, rows, own)

    _by_habits(population, searches.users, browse_block)
    return signals, finds, going_on


def browse_recommended(population: Population, step: int, searches: Searches, docs: Ints, gains: Floats) -> Signals:
    """Return what users do with the recommended block. It never ends or prolongs a session."""
    signals, draws = Signals.blank(docs), population.draws.stream("recommended", step)
    skipped = skipped_pages(population, step, searches) if docs.size else None

    def browse_block(reader: Reader, hooked: bool, rows: slice) -> None:
        own, keys = signals[rows], searches[rows].keys(population.keys)
        views = PageViews(searches.users[rows], keys, np.full(len(keys), NO_QUERY), docs[rows], gains[rows])
        own.clicks[:] = reader.scan(views, draws)[1]
        if skipped is not None:
            own.clicks[skipped[rows]] = False
        for row in range(rows.start, rows.stop) if hooked else ():
            if skipped is None or not skipped[row]:
                _click_by_hook(population, searches, row, docs[row], gains[row], signals.clicks[row])
        reader.follow(own, views, draws)

    if docs.size:
        _by_habits(population, searches.users, browse_block)
    return signals


def propensities(population: Population, searches: Searches, docs: Ints, gains: Floats) -> Floats:
    """Return the chance that each result of today's pages is examined, or NaN where a `click` hook decides."""
    chances = np.full(docs.shape, np.nan)

    def fill(reader: Reader, hooked: bool, rows: slice) -> None:
        if not hooked:
            attractiveness = reader.attractiveness(_page_views(population, searches[rows], docs[rows], gains[rows]))
            if reader.habits.refind:
                attractiveness = np.where(docs[rows] == population.sought(searches[rows])[:, None], 1, attractiveness)
            chances[rows] = reader.model.propensities(gains[rows], attractiveness)

    _by_habits(population, searches.users, fill)
    skipping = skipping_chances(population, searches)
    return chances if skipping is None else chances * (1 - skipping[:, None])


def _needs(population: Population, step: int, users: Ints, absent: Bools) -> Ints:
    """Return today's need of each of some users. One who goes back keeps the last, unless a hook changes its intent."""
    intents, back = population.intents(step, users, population.current), _going_back(population, step, users)
    last_needs = population.last_need.take(users.take(back))
    intents[back] = last_intents = population.world.needs.intents.take(last_needs)
    for rows in compress(population.members(users), population.overriding("choose_intent")):
        own = rows.start + np.flatnonzero(~absent[users[rows]])
        intents[own] = list(map(partial(_intent_by_hook, population), users[own].tolist(), intents[own].tolist()))
    needs = population.draw_needs(step, users, intents)
    needs[back] = np.where(intents.take(back) == last_intents, last_needs, needs.take(back))
    return needs


def _going_back(population: Population, step: int, users: Ints) -> Ints:
    """Return the rows of the users who return to their last need. No page has a say in it, so arms stay paired."""
    if not any(cohort.refind for cohort in population.cohorts.values()):
        return np.empty(0, np.int64)
    chances = population.draws.stream("refind", step).uniform(population.keys.take(users))
    return np.flatnonzero((chances < population.setting("refind", users)) & (population.last_need.take(users) >= 0))


def _page_views(population: Population, searches: Searches, docs: Ints, gains: Floats) -> PageViews:
    queries = population.world.needs.queries.take(searches.needs)
    return PageViews(searches.users, searches.keys(population.keys), queries, docs, gains)


def _by_habits(population: Population, users: Ints, work: Callable[[Reader, bool, slice], None]) -> None:
    """Call `work` on blocks of rows whose users search alike: in threads, or all at once under a `click` hook."""

    def shifted(reader: Reader, start: int, block: slice) -> None:
        work(reader, False, slice(start + block.start, start + block.stop))

    for reader, hooked, rows in population.alike(users):
        if hooked:
            work(reader, True, rows)
        else:
            size = rows.stop - rows.start
            map_blocks(partial(shifted, reader, rows.start), size, min(max(-(-size // 4), BLOCK // 3), 3 * BLOCK))


def _intent_by_hook(population: Population, user: int, drawn: int) -> int:
    world = population.world
    name = population.agents[user].choose_intent(world.taxonomy.names[drawn])
    if not isinstance(name, str):
        raise InputError(f"choose_intent must return the name of a category, but returned {name!r}.")
    if not world.askable[intent := world.taxonomy.find(name)]:
        raise InputError(f"choose_intent returned '{name}', which has no queries of its own. Choose another.")
    return intent


def _click_by_hook(
    population: Population, searches: Searches, row: int, docs: Ints, gains: Floats, clicks: Bools
) -> None:
    """Replace one page's `clicks` with those that the user's hook chooses."""
    world, user = population.world, searches.users[row]
    population.latest_need[user] = searches.needs[row]
    shown = zip(docs.tolist(), gains.tolist(), world.appeal(docs, gains).tolist(), clicks.tolist(), strict=True)
    page = [
        Result(rank, world.documents.ids[doc], world.taxonomy.names[world.documents.categories[doc]], *judgement)
        for rank, (doc, *judgement) in enumerate(shown, 1)
        if doc != NO_DOC
    ]
    clicks[:] = False
    clicks[[result.rank - 1 for result in population.agents[user].click(page)]] = True
