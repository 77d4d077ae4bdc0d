"""The selectors, learning merges and personalisers that the broker can run. They never see the truth."""
