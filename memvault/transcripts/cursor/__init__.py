"""Reads Cursor's conversations from the editor's database, and from the transcripts that its agents write."""

from memvault.transcripts.cursor.reader import READER

__all__ = ["READER"]
