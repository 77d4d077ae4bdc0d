"""Personalisers that move exposure between publishers."""
