"""Chooses the sentences that show why a turn was found."""
