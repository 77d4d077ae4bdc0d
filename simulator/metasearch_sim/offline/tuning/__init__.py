"""Fitting a merge to judgements or clicks, testing it on held-out queries, and loading it again."""
