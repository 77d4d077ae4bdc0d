"""Measures of ranked lists against judgements, and paired tests between runs."""
