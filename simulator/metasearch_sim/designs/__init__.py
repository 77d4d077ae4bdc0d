"""Experiments that are made of many studies."""
