"""One run: its scenario, its world, the Mesa model and its day, events and measures."""
