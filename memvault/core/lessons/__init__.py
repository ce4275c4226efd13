"""What a project's sessions teach, counted from their notes with no model. Start at `learn`."""
