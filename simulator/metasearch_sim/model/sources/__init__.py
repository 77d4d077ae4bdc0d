"""The kinds of world that a scenario can ask for."""
