"""The `adaptive` merge: a model of relevance that is fitted to ranks, clicks, dwell and votes, and its defences."""
