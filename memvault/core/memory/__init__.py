"""Memories and the other short notes: saving, curating, and how they relate."""
