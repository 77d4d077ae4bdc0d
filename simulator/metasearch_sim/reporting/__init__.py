"""Pictures and words made from the results tables."""
