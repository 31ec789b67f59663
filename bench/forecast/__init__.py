"""Scores of the forecast of openings."""
