"""Answers queries, and keeps the indexes up to date. Start at `run`."""
