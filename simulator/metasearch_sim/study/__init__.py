"""From a scenario file to a results folder."""
