"""The results folder and its tables."""
