"""Reads Codex's transcripts, which it calls rollouts."""

from memvault.transcripts.codex.reader import READER

__all__ = ["READER"]
