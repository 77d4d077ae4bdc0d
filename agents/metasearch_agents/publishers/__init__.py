"""Agents who own documents, and change or withdraw them to win exposure."""
