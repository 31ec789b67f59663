"""Reads tables as people and programs save them. A fault is named with its file and line."""
