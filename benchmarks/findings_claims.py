"""The rows of benchmarks/findings.md: each claim in words, and the contrast of a scenario that tests it."""

from typing import NamedTuple

UP, DOWN, NONE = 1, -1, 0


class Claim(NamedTuple):
    """A contrast, the sign that its source expects of it (`NONE` for an effect within its margin), and its words."""

    contrast: str
    sign: int
    text: str


CLAIMS = {
    ("niche-trap", "ours"): [
        Claim("mainstream", DOWN, "Mainstream users' interests are narrower with personalisation than without"),
        Claim("niche", DOWN, "Niche users' interests are narrower with personalisation than without"),
        Claim("niche-more", DOWN, "Niche users' breadth, less mainstream users', is lower with personalisation"),
        Claim("afterwards", DOWN, "A month after personalisation stops, niche users are narrower than without it"),
    ],
    ("feedback-loop", "Jiang et al. 2019"): [
        Claim("moved", UP, "Interests move further under greedy personalisation than under random ranking"),
    ],
    ("homogenisation", "Chaney et al. 2018"): [
        Claim("popular", UP, "Like-minded users read more alike under ranking by popularity than under RRF"),
        Claim("personal", UP, "Like-minded users read more alike with personalisation than without"),
        Claim("popular-feedback", UP, "Users read more alike if popularity goes on learning than if it learns once"),
    ],
    ("ambiguity", "ours"): [
        Claim("ambiguous", UP, "On ambiguous queries, pages are better with personalisation than without"),
        Claim("clear", UP, "On queries with one meaning, pages are better with personalisation than without"),
        Claim("ambiguous-aimless", DOWN, "Users with no favourites get worse pages with personalisation than without"),
    ],
    ("blind-clicks", "ours"): [
        Claim("blind-learning", DOWN, "Even from blind clicks, profiles are nearer the truth than on the first day"),
        Claim("choosing", DOWN, "Profiles are nearer the truth if users choose their clicks than if they are blind"),
    ],
    ("position-bias", "Joachims et al. 2017"): [
        Claim("from-the-log", UP, "Pages are better if clicks are weighted by propensity than if they are counted"),
    ],
    ("new-documents", "Cho and Roy 2004"): [
        Claim("only-popular", UP, "Good new documents go unfound for longer under popularity alone than under RRF"),
    ],
    ("minority", "Hashimoto et al. 2018"): [
        Claim("minority-pages", DOWN, "A minority that shares its queries gets worse pages by popularity than by RRF"),
        Claim("minority-stays", DOWN, "Fewer of a minority stay under ranking by popularity than under RRF"),
        Claim("spiral", DOWN, "A minority's pages are worse if poor pages drive users away than if users leave by lot"),
    ],
    ("withdrawal", "Mladenov et al. 2020"): [
        Claim("kept", UP, "More publishers stay with a subsidy of exposure for the needy than with none"),
        Claim("kept-against-random", UP, "More publishers stay with a subsidy for the needy than with one by lot"),
        Claim("late-gain", UP, "In the end, pages are better with a subsidy for needy publishers than with none"),
    ],
    ("imitation", "Kurland and Tennenholtz 2022"): [
        Claim("against-random", DOWN, "Pages have fewer topics if publishers imitate the winner than any result"),
    ],
    ("fair-exposure", "Morik et al. 2020"): [
        Claim("repaid", DOWN, "Exposure follows merit more closely if what is owed is repaid than if not"),
        Claim("cost", NONE, "Pages are within 0.02 as good if exposure is repaid as if not"),
        Claim("debiasing", NONE, "Exposure's disparity is within 0.02 the same for weighted clicks as for counted"),
    ],
}

CHANGES = {
    "homogenisation": {"sweep": {}},
    "minority": {"assumptions": {"world.ambiguous": False}},
    "position-bias": {"sweep": {}, "steps": 11, "users": {"everyone": {"count": 500, "clicks": "position"}}},
}
"""One point of a sweep in place of the sweep, and the premise of `minority` kept: all queries are shared."""
