"""Reads opencode's database, its exports, and the JSON files that older versions kept."""

from memvault.transcripts.opencode.reader import READER

__all__ = ["READER"]
