"""The stress suite: every merge under every attack, beside its clean run."""
