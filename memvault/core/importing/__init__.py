"""Turns other tools' data, and memvault's own export, into notes."""
