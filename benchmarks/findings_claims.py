"""What each row of docs/evidence/findings.md and papers.md says, and which contrast of a scenario tests it."""

from typing import NamedTuple

UP, DOWN, NONE = "up", "down", "none"


class Row(NamedTuple):
    """A contrast in words.

    Attributes:
        claim: What a paper expects of it: `UP`, `DOWN`, or `NONE` for an effect within the margin.
        point: Values of swept keys.
    """

    contrast: str
    text: str
    claim: str | None = None
    point: tuple = ()


def _log(users, eta=1):
    return ("users.*.count", users), ("users.*.clicks.eta", eta)


STILL, DRIFTING = (("users.*.drift", 0),), (("users.*.drift", 0.05),)

FINDINGS = {
    ("homogenisation", "Chaney et al. 2018"): [
        Row("popular", "Popularity homogenises more than the engines' order", UP, STILL),
        Row("personal", "The interest tree homogenises more than the engines' order", UP, STILL),
        Row("random", "Random pages homogenise less than the engines' order", DOWN, STILL),
        Row("popular-against-personal", "Popularity homogenises more than the interest tree", UP, STILL),
        Row("popular-feedback", "Popularity homogenises more if it goes on learning", UP, STILL),
        Row("personal-feedback", "The interest tree homogenises more if it goes on learning", UP, STILL),
        Row("popular", "With drift: popularity, against the engines' order", None, DRIFTING),
        Row("personal", "With drift: the interest tree, against the engines' order", None, DRIFTING),
    ],
    ("feedback-loop", "Jiang et al. 2019"): [
        Row("moved-early", "Early on, greedy ranking has moved interests further than random", UP),
        Row("moved", "In the end, greedy ranking has moved interests further than random", UP),
        Row("moved-later", "That gap at the end, less the early one"),
        Row("moved-against-plain", "Greedy against the control"),
        Row("narrowed", "Greedy against random"),
        Row("narrowed-against-plain", "Greedy against the control"),
    ],
    ("ambiguity", "Dou et al. 2007"): [
        Row("ambiguous", "Personalisation helps on queries with several meanings"),
        Row("clear", "On queries with one meaning"),
        Row("navigational", "On navigational queries"),
        Row("ambiguous-aimless", "On queries with several meanings, for the control"),
    ],
    ("position-bias", "Joachims et al. 2017"): [
        Row("from-the-log", "Weighting against counting, from the small log", None, _log(50)),
        Row("from-the-log", "From the middle log, weighting beats counting", UP, _log(500)),
        Row("from-the-log", "Weighting against counting, from the large log", None, _log(5000)),
        Row("gap-grows", "Weighting gains more than counting from the small log to the middle one", UP, _log(500)),
        Row("weighted-improves", "Weighting goes on improving from the middle log to the large one", UP, _log(5000)),
        Row("naive-improves", "Counting levels off from the middle log to the large one", NONE, _log(5000)),
        Row("online", "Weighting against counting, once both learn from their own pages", None, _log(5000)),
        Row("from-the-log", "Weighting against counting in the control, from the middle log", None, _log(500, 0)),
    ],
    ("new-documents", "Cho and Roy 2004"): [
        Row("popular", "Blending in popularity delays discovery", UP),
        Row("only-popular", "Ranking by popularity alone delays discovery", UP),
        Row("no-head-start", "The control, against the engines' order"),
        Row("head-start", "The blend, against the control"),
        Row("exploring", "The blend with `explore`, against without"),
    ],
    ("minority", "Hashimoto et al. 2018"): [
        Row("minority-pages", "Learning makes the minority's pages worse than RRF's", DOWN),
        Row("minority-stays", "Learning keeps fewer of the minority than RRF", DOWN),
        Row("gap", "Learning costs more of the minority than of the majority", DOWN),
        Row("gap-against-unrelated", "The minority falls further behind than in the control", DOWN),
        Row("spiral", "The minority's leaving makes its pages worse than in the control", DOWN),
    ],
    ("withdrawal", "Mladenov et al. 2020"): [
        Row("lost", "Ranking for today's user loses publishers", DOWN),
        Row("lost-quality", "What their leaving does to the pages"),
        Row("early-cost", "A targeted subsidy costs at first", DOWN),
        Row("kept", "The subsidy keeps more publishers than none", UP),
        Row("kept-against-random", "The subsidy keeps more publishers than one by lot", UP),
        Row("late-gain", "In the end, the subsidy gives better pages than none", UP),
        Row("late-gain-against-random", "In the end, the subsidy gives better pages than one by lot", UP),
    ],
    ("imitation", "Kurland and Tennenholtz 2022"): [
        Row("against-random", "Imitating the winner leaves fewer topics on a page than imitating at random", DOWN),
        Row("against-random-early", "The same, early on"),
        Row("against-steady", "Imitating the winner, against doing nothing"),
        Row("supply", "Imitating the winner against imitating at random, over all documents"),
        Row("quality", "Imitating the winner, against doing nothing"),
    ],
    ("fair-exposure", "Morik et al. 2020"): [
        Row("repaid", "Repaying exposure lowers the disparity", DOWN),
        Row("cost", "Repaying exposure costs little", NONE),
        Row("debiasing", "Debiasing alone leaves the disparity as it is", NONE),
    ],
    ("niche-trap", "Our own question"): [
        Row("mainstream", "Personalisation narrows mainstream users", DOWN),
        Row("niche", "Personalisation narrows niche users", DOWN),
        Row("niche-more", "Personalisation narrows niche users more than mainstream ones", DOWN),
        Row("niche-more-shown", "Niche less mainstream, in what they are shown"),
        Row("afterwards", "Niche users are still narrower long after it stops", DOWN),
        Row("fades", "That effect, less the one on the day when it stopped"),
        Row("anchored", "Niche users with an `anchor`"),
        Row("anchored-afterwards", "Niche users with an `anchor`, long after it stops"),
    ],
    ("blind-clicks", "A fair baseline"): [
        Row("blind-learning", "Blind users at the end, against their first day"),
        Row("choosing", "Users who choose, against blind ones"),
    ],
}

PAPERS = {
    "rank-value": [
        Row("rank-secount", "`rank-secount`, against RRF"),
        Row("click-counting", "Click counting at the same `b`, against RRF"),
        Row("against-counting", "`rank-secount`, against click counting"),
        Row("direct", "Direct alone, against RRF"),
        Row("indirect", "Adding Indirect"),
        Row("indirect-unseen", "Adding Indirect, on keywords that nobody has asked"),
    ],
    "engine-selection": [
        Row("against-all", "`engine-rank`, against asking all"),
        Row("against-random", "`engine-rank`, against asking as many at random"),
        Row("unseen-against-all", "Against all, on keywords that nobody has asked"),
        Row("unseen-against-random", "Against random, on keywords that nobody has asked"),
        Row("calls", "Against all, in calls a day"),
    ],
    "p-search": [Row("personal vs plain", "The interest tree, against none")],
    "topsis": [
        Row("order", "`topsis`, against the engine's order"),
        Row("order-against-counting", "`topsis`, against click counting"),
        Row("bait-sinks", "`topsis`, against the engine's order"),
        Row("bait-rises", "Click counting, against the engine's order"),
    ],
    "yoda": [
        Row("learned vs fixed", "Learned confidence, against fixed"),
        Row("with-clusters vs fixed", "Learned confidence with cluster experts too, against fixed"),
    ],
    "everything": [
        Row("no-collaborative vs everything", "Without collaborative meta-search"),
        Row("no-selection vs everything", "Without its engine selection alone"),
        Row("no-p-search vs everything", "Without P-Search"),
        Row("no-topsis vs everything", "Without TOPSIS"),
        Row("no-yoda vs everything", "Without Yoda"),
        Row("nothing vs everything", "Without all four"),
    ],
}
