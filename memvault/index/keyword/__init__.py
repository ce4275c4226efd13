"""The keyword index, and how text and queries are split into terms."""
