"""A contrast's verdict in words."""

from collections.abc import Sequence

from metasearch_sim.designs.robustness.verdicts import Estimates, Verdict, mean
from metasearch_sim.designs.robustness.worlds import WorldLabel
from metasearch_sim.reporting.runs import in_words
from metasearch_sim.reporting.wording import number
from metasearch_sim.study.analysis.statistics import LEVEL
from metasearch_sim.study.analysis_plan import Comparison

_OPENINGS = {
    "holds": "The conclusion holds.",
    "weakens": "The conclusion weakens.",
    "reverses": "The conclusion reverses.",
    "appears": "An effect appears under other assumptions.",
    "absent": "There is no effect beyond the margin.",
    "not found": "No effect was found, which does not show that there is none.",
    "unclear": "It is unclear, and needs more replicates.",
}


def title(comparison: Comparison) -> str:
    """Return a contrast's name, with its sweep point."""
    return comparison.contrast + (f" ({in_words(comparison.point)})" if comparison.point else "")


def matters_most(evidence: Estimates) -> int | None:
    """Return the place in `evidence.alone` of the world that moves the effect furthest, if any moves it."""
    moves = [abs(mean(each.plus(evidence.written, -1))) for each in evidence.alone]
    return moves.index(max(moves)) if any(moves) else None


def sentence(
    comparison: Comparison, evidence: Estimates, worlds: Sequence[WorldLabel], verdict: Verdict, grounds: list[int]
) -> str:
    """Return the verdict, the share of plausible worlds that agree, and the assumption that matters most.

    Args:
        worlds: Those of `evidence.worlds`, which also has their average.
        grounds: The places among them that the verdict rests on.
    """
    standing = "" if evidence.significant else " (not significant)"
    effect = f"The difference in {comparison.measure} is {number(mean(evidence.written), '+')} as written{standing}"
    # Without an effect as written, a reversal needs a second world to set against the first.
    both_ways = verdict == "reverses" and not evidence.significant
    named = []
    for places in filter(None, [grounds, evidence.beyond(evidence.sign or 1) if both_ways else []]):
        place = _plainest(evidence, verdict, places)
        where = f"{'in' if worlds[place].number else 'with'} {worlds[place]}" if place < len(worlds) else "on average"
        named.append(f"{number(mean(evidence.worlds[place]), '+')} {where}")
    effect += f", but {' and '.join(named)}" if named else ""
    parts = [f"{title(comparison)}: {_OPENINGS[verdict]}", f"{effect}."]
    if estimates := sorted(map(mean, evidence.together)):
        agreeing, side = sum(map(evidence.agrees, evidence.together)), ("zero", "positive", "negative")[evidence.sign]
        parts.append(
            f"It is {f'within ±{evidence.margin:g}' if evidence.margin else side} in {agreeing / len(estimates):.0%} "
            f"of {len(estimates)} plausible worlds, running from {number(estimates[0], '+')} "
            f"to {number(estimates[-1], '+')}."
        )
    if (most := matters_most(evidence)) is not None:
        (name, value), sample = worlds[most].columns, evidence.alone[most]
        p = sample.plus(evidence.written, -1).interval.p
        doubt = "" if p is not None and p < LEVEL else ", though that change may be noise"
        parts.append(f"{name} matters most: {value} makes it {number(mean(sample), '+')}{doubt}.")
    return " ".join(parts)


def _plainest(evidence: Estimates, verdict: Verdict, grounds: list[int]) -> int:
    """Return the strongest of the grounds. One that changes a single assumption says most, and so comes first."""
    plain = [place for place in grounds if place < len(evidence.alone)] or grounds
    if verdict == "weakens":
        return min(plain, key=lambda place: evidence.sign * mean(evidence.worlds[place]))
    return max(plain, key=lambda place: abs(mean(evidence.worlds[place])))
