"""The knowledge graph. It is computed from the notes, and has no file of its own."""
