"""Creates a vault, connects hosts to it, and runs its scheduled jobs."""
