"""The live view of a model, for `view`."""
