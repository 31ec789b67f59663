"""Turns a folder of propagation logs into a page and figures."""
