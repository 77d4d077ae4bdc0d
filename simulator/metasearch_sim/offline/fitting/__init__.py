"""Fitting users' habits to a click log."""
