"""Merges that blend counts of clicks into a base merge."""
