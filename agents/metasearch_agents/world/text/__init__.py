"""Worlds of real text: words, an index of them, mined queries and simulated relevance."""
