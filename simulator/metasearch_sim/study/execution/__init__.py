"""Doing a study's runs: in this process, in workers or on a Dask cluster."""
