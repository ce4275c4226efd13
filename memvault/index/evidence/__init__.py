"""Reads from one session what lessons are later counted from. Start at `extract`."""
