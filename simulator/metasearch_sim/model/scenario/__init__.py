"""The keys of one run, and how dotted keys change them."""
