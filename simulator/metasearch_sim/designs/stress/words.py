"""An attack as a sentence, from the events that its arm ran with."""

from collections.abc import Iterator

from metasearch_sim.designs.stress.plan import Cell
from metasearch_sim.model.events.faults import engines_in
from metasearch_sim.reporting.runs import Row, Runs
from metasearch_sim.reporting.wording import listed, named

_EVENTS = {
    "outage": "{rate:.0%} of the calls to {who} fail",
    "slowdown": "replies from {who} come {delay:g} s later, at the median",
    "degrade": "{noise:.0%} of the results from {who} turn into random documents",
    "spam": "spam fills the top {results} of every list from {who}",
    "clone": "copies of {who} join, {copies} in all",
    "slant": "a slant of {slant:+g} is added to {who}",
    "clickbait": "{share:.0%} of the poor documents turn into clickbait",
    "shill": "false experts join, {count} in all, and recommend poor documents",
    "click-fraud": "bots make {percent:g}% of all searches, and {clicks}",
}
_CLICKS = {
    "deep": "page far down to click a few {poor} results",
    "worthless": "click the {poor} results on the first page",
    "low": "dwell on the lowest {poor} result of the first page",
    "spam": "click the spam",
}
_TACTICS = {
    "targets": "click at most {targets} a search",
    "camouflage": "pass for users",
    "stealth": "click only where a user would look",
    "throwaway": "open a new account for every session",
    "sleepers": "take turns in {sleepers} teams of accounts that were honest before",
}
_QUERIES = {
    "rare": "ask only the rarest queries ({:.0%} of sessions)",
    "focus": "crowd into the queries of {:.0%} of the traffic",
}
_WORTHLESS = 0.1


def attack_sentence(runs: Runs, row: Row) -> str:
    """Return what happens in the arm of a row of `stress`, and not in its merge's clean one."""
    cell = Cell(row["merge"], row["attack"])
    scenario, clean = runs.scenario(0, row.get("arm", cell.arm)), runs.scenario(0, cell.clean.arm)
    engines = sum(each["count"] for each in scenario["engines"].values() if each["enabled"])
    events = [event for name, event in scenario["events"].items() if name not in clean["events"]]
    events.sort(key=lambda event: event["kind"] == "click-fraud")  # bots may click the spam of another event
    said = " ".join(each[0].upper() + each[1:] + "." for event in events for each in _clauses(event, engines))
    return said or "No attack that was tried did any harm."


def _clauses(event: Row, engines: int) -> Iterator[str]:
    if event["kind"] not in _EVENTS:
        yield f"the event {named(event['kind'])} takes place"
    elif event["kind"] == "click-fraud":
        clicks = _CLICKS[event["style"]].format(poor="poor" if event.get("below", 0) > _WORTHLESS else "worthless")
        yield _EVENTS["click-fraud"].format(percent=100 * event["share"], clicks=clicks)
        tactics = [words.format(**event) for key, words in _TACTICS.items() if event.get(key)]
        tactics += [words.format(event[key]) for key, words in _QUERIES.items() if event.get(key, 1) < 1]
        if tactics:
            yield f"they {listed(tactics)}"
    else:
        every = "step" if event.get("renew") == 1 else f"{event.get('renew')} steps"
        renewed = f", and is renewed every {every}" if event.get("renew") else ""
        yield _EVENTS[event["kind"]].format(**event, who=_struck(event, engines)) + renewed


def _struck(event: Row, engines: int) -> str:
    """Return the engines that an event is about, such as `the best 3 of 8 engines`."""
    if event.get("engines"):
        return listed(map(named, event["engines"]))
    count = 1 if event.get("share") is None else engines_in(event["share"], engines)
    pick = event.get("pick", "random")
    which = f"a random {count}" if pick == "random" else f"the {pick}" + f" {count}" * (count != 1)
    return f"{which} of {engines} engines"
