"""The commands that hosts run at a session's start, prompts and end. Start at `main`."""
