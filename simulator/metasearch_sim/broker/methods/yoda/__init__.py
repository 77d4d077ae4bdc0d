"""Yoda: experts' wish-lists, weighted by profiles that a genetic algorithm learns."""
