"""Turns hosts' transcripts into session notes. Start at `scan`."""
