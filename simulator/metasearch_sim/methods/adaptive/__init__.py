"""The `adaptive` merge: a model of relevance that is fitted to ranks, clicks and dwell, and its defences."""
