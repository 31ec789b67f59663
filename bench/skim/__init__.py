"""Scores of the skimmer."""
