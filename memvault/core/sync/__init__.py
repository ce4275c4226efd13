"""Exchanges the vault with its remote. Start at `run`."""
