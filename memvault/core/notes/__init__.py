"""Finds, reads, writes and commits notes. Every other feature builds on this."""
