"""Cursor's conversations: the editor's database, and the transcripts that its agents write."""

from memvault.transcripts.cursor.reader import READER

__all__ = ["READER"]
