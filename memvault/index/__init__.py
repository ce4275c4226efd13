"""Local indexes. All of them are rebuilt from the vault alone."""
