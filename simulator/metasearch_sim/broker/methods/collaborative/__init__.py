"""Collaborative meta-search: Rank/SECount, RankValue and engine selection."""
