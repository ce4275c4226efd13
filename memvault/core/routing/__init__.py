"""Sets up several vaults, moves projects between them, and works on all of them at once."""
