"""Scores turns against a query, and puts them in order."""
