"""Reads Gemini CLI's chats: one JSON document in older clients, JSON lines in newer ones."""

from memvault.transcripts.gemini.reader import READER

__all__ = ["READER"]
