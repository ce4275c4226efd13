"""Reads Claude Code's JSONL transcripts."""

from memvault.transcripts.claude_code.reader import READER, read

__all__ = ["READER", "read"]
