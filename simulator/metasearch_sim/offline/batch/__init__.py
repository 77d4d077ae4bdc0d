"""Fusing and scoring users' own runs, with no simulation."""
