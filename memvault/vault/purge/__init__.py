"""Removes text from git's history."""
