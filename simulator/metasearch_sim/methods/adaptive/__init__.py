"""The `adaptive` merge: what it reads from a day's pages, whom it trusts, and what it expects of engines."""
