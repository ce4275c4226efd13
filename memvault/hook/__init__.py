"""The commands that hosts run during a session, from its start to its end. Start at `main`."""
