"""Takes things out of the vault, or keeps them out: forget, prune, exclude, redact and purge."""
