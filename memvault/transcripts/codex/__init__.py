"""Codex's rollout files."""

from memvault.transcripts.codex.reader import READER

__all__ = ["READER"]
