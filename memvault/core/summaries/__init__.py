"""Has a model write summaries, handoffs, proposed memories and syntheses."""
