"""Scores `detect` and `detect | classify` against known truth."""
