"""Runs one pipeline over many recordings, or over time shards of a long one, on Dask."""
