"""Writes a session's turns as markdown, and reads them back."""
