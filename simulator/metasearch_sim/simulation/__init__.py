"""The Mesa model, its day, and what an event and a measure are."""
