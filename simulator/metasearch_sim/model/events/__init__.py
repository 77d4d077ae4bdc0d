"""Things that happen on a given day."""
