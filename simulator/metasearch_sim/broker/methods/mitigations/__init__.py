"""Personalisers that widen a page again."""
