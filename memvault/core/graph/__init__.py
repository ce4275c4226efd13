"""The knowledge graph. It has no file of its own: it is what the notes say, read together."""
