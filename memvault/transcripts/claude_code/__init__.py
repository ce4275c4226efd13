"""Claude Code's JSONL transcripts."""

from memvault.transcripts.claude_code.reader import HOST, find, read

__all__ = ["HOST", "find", "read"]
